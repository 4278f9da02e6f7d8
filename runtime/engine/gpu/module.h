// The CUDA module as the core sees it. The core links no CUDA library, and loads it at run time.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/backend/backend.h"
#include "engine/gpu/cache.h"
#include "infer/model.h"

namespace infer::gpu {

/// A device profile: the description of a GPU, for planning without the GPU itself.
struct Profile {
  std::string json;  ///< Validated, in the format that cuDNN reads.
  std::string name;  ///< Identifies the profile in cache keys.
  std::size_t memory_bytes = 0;
  int architecture = 0;  ///< 75 for sm_75.
};

/// How a program's tensors get their memory.
enum class Blocks {
  shared,  ///< In one arena.
  apart,   ///< In separate allocations, so that a sanitizer can detect an overrun.
};

/// Everything here throws Fault.
struct Module {
  /// Must equal the core's version, since C++ types cross this boundary.
  const char* version;
  /// Opens a back end on the GPU `ordinal`, or else on the GPU with the most free memory.
  std::unique_ptr<Backend> (*open)(const Options& options, const Cache& cache,
                                   std::optional<int> ordinal, Blocks blocks);
  /// A back end whose programs can describe their plans, but not run.
  std::unique_ptr<Backend> (*open_profile)(const Options& options, const Cache& cache,
                                           const Profile& profile);
};

/// The name under which the module exports its `Module`.
inline constexpr auto module_symbol = "infer_cuda_module";

}  // namespace infer::gpu
