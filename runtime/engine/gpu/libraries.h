// Finding and loading NVIDIA's libraries and our module. A broken one may abort or hang the
// process that loads it, so the probe does all of this first.
#pragma once

#include <filesystem>
#include <vector>

#include "base/os/library.h"
#include "base/os/nvidia.h"
#include "engine/gpu/module.h"

namespace infer::gpu {

/// Where the module and the probe are. Throws a lasting fault if this build has none.
std::filesystem::path module_folder();

/// The folders in which libraries may lie below those of Options::cuda_path.
std::vector<std::filesystem::path> search_folders(const Options& options);

/// Where the build found the libraries.
std::vector<std::filesystem::path> build_folders();

/// Looks in search_folders(), then where the system's loader does, then in build_folders().
SharedLibrary load_library(const std::string& name, const Options& options);

/// The version of CUDA that a loaded cuDNN was built for. It decides which cuBLASLt goes with it.
std::size_t cuda_version_of(const SharedLibrary& cudnn);

/// Loads cuDNN and its cuBLASLt too.
const Module& load_module(const Options& options);

}  // namespace infer::gpu
