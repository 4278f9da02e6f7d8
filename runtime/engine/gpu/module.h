// The CUDA module as the core sees it. The core links no CUDA library, and loads it at run time.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/backend/backend.h"
#include "engine/gpu/cache.h"
#include "infer/model.h"

namespace infer::gpu {

/// A GPU that is only described.
struct Profile {
  std::string json;  ///< As cuDNN reads it, and checked.
  std::string name;  ///< What tells it from other profiles in the cache.
  std::size_t memory_bytes = 0;
  int architecture = 0;  ///< 75 for sm_75.
};

/// How a program's tensors get their memory.
enum class Blocks {
  shared,  ///< In one arena.
  apart,   ///< In an allocation each, so that a sanitizer can see an overrun.
};

/// Everything here throws Fault.
struct Module {
  /// C++ types cross this boundary, so it must be the core's own version.
  const char* version;
  /// Creates the library handles on that GPU, or on the one with the most free memory.
  std::unique_ptr<Backend> (*open)(const Options& options, const Cache& cache,
                                   std::optional<int> ordinal, Blocks blocks);
  /// A back end whose programs can describe their plans, but not run.
  std::unique_ptr<Backend> (*open_profile)(const Options& options, const Cache& cache,
                                           const Profile& profile);
};

/// The name under which the module exports its `Module`.
inline constexpr auto module_symbol = "infer_cuda_module";

}  // namespace infer::gpu
