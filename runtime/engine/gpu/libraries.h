// Finding and loading NVIDIA's libraries and our module. A broken library may abort or hang the
// process that loads it, so the probe tries all of this first, in a child process.
#pragma once

#include <filesystem>
#include <vector>

#include "base/os/library.h"
#include "base/os/nvidia.h"
#include "engine/gpu/module.h"

namespace infer::gpu {

/// The folder of the module and the probe. Throws a lasting fault if they are missing.
std::filesystem::path module_folder();

/// The folders to search first, derived from Options::cuda_path and from where infer's wheel is.
std::vector<std::filesystem::path> search_folders(const Options& options);

/// The folders to search last: those of the wheel's own virtual or conda environment, those of the
/// active one, and where the build found the libraries.
std::vector<std::filesystem::path> fallback_folders();

/// Looks in search_folders(), then where the system's loader does, then in fallback_folders().
SharedLibrary load_library(const std::string& name, const Options& options);

/// The version of CUDA that a loaded cuDNN was built for. It decides which cuBLASLt goes with it.
std::size_t cuda_version_of(const SharedLibrary& cudnn);

/// Loads cuDNN, the matching cuBLASLt, and then the CUDA module.
const Module& load_module(const Options& options);

}  // namespace infer::gpu
