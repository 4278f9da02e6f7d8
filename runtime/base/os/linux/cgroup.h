// The limits of the container that this process runs in. Each is the tightest limit among the
// process's cgroup and its ancestors, in v1 or v2. `root` is where /proc and /sys are found.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace infer {

/// The CPU quota in cores, rounded up.
std::optional<std::int64_t> cgroup_cores(const std::filesystem::path& root = "/");

/// In bytes.
std::optional<std::int64_t> cgroup_memory(const std::filesystem::path& root = "/");

}  // namespace infer
