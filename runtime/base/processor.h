// What the host's processors offer to this process.
#pragma once

#include <filesystem>
#include <optional>

namespace infer {

/// The tightest CPU quota on this process's cgroup and its ancestors (v1 or v2), in cores, rounded
/// up. `root` is where /proc and /sys are found.
std::optional<int> cgroup_cores(const std::filesystem::path& root = "/");

/// Whether both the processor and the kernel support AVX2 and FMA.
bool has_avx2();

/// Likewise for those and for AVX-512 F, DQ and VL.
bool has_avx512();

/// Tells the core that this thread is waiting in a loop.
void spin_pause();

}  // namespace infer
