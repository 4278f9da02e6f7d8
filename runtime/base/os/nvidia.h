// Where this operating system keeps NVIDIA's driver and libraries.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/os/library.h"

namespace infer::gpu {

extern const char* const driver_library;
extern const char* const nvml_library;
extern const char* const cudnn_library;
extern const char* const module_library;

// What `infer doctor` advises.
extern const char* const cure_for_driver;
extern const char* const cure_for_cudnn;
extern const char* const cure_for_unknown_error;

/// The name of the cuBLASLt for a version of CUDA, such as 12090.
std::string cublas_library(std::size_t cuda_version);

/// Makes sure that cuDNN will find the libraries that lie beside it.
void load_parts(const SharedLibrary& cudnn);

/// Where an installation, a conda environment or one of NVIDIA's pip packages keeps its libraries.
std::vector<std::filesystem::path> library_folders(const std::filesystem::path& root);

// From a Python environment to its site-packages, and back. The way back is empty
// for a folder that is not in an environment.
std::vector<std::filesystem::path> site_packages_of(const std::filesystem::path& prefix);
std::filesystem::path prefix_of(const std::filesystem::path& site_packages);

/// The roots of what NVIDIA's installers put where the system's loader does not look.
std::vector<std::filesystem::path> installations();

/// A text that changes with the driver and the cards. A hung driver cannot stall this call.
std::string driver_state();

/// The device files that the driver creates anew at each boot.
std::vector<std::filesystem::path> driver_devices();

/// A text that changes with the variables that steer the system's loader.
std::string loader_settings();

/// The files and folders whose stamps change when the system's loader gains a library.
std::vector<std::filesystem::path> loader_places();

}  // namespace infer::gpu
