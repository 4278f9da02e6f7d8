// Naming devices, and opening their back ends.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "engine/backend/backend.h"
#include "engine/backend/vault.h"
#include "engine/gpu/module.h"
#include "infer/model.h"

namespace infer {

/// As Placement::device names it.
inline constexpr auto cpu_device = "cpu";

/// What Options::device asks for.
struct DeviceChoice {
  bool gpu = true;
  bool cpu = true;
  std::optional<int> ordinal{};

  /// Throws bad_argument if `name` is not a device's.
  static DeviceChoice parse(const std::string& name);
};

/// Checks a number of threads, and turns 0 into available_cores().
int resolved_threads(int threads);

/// Checks the options, and settles the count of threads.
Options resolved(Options options);

// These take resolved options. The two for a GPU try its libraries in a child process first.
std::shared_ptr<Backend> open_cpu(const Options& options, Vault* vault = nullptr);
std::shared_ptr<Backend> open_gpu(const Options& options, gpu::Cache cache,
                                  gpu::Blocks blocks = gpu::Blocks::shared);
std::shared_ptr<Backend> open_gpu_profile(const Options& options,
                                          const std::filesystem::path& path);

/// Whether this processor has the 16-bit integer kernels that Precision::automatic uses for
/// pictures.
bool cpu_rounds();

}  // namespace infer
