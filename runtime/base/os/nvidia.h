// Where this operating system keeps NVIDIA's driver and libraries.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace infer::gpu {

inline constexpr auto driver_library = "libcuda.so.1";
inline constexpr auto nvml_library = "libnvidia-ml.so.1";
inline constexpr auto cudnn_library = "libcudnn.so.9";
inline constexpr auto module_library = "libinfer_cuda.so";

/// The name of the cuBLASLt for a version of CUDA, such as 12090.
std::string cublas_library(std::size_t cuda_version);

/// A text that changes with the driver and the cards. A hung driver cannot stall this call.
std::string driver_state();

/// The device files that the driver creates anew at each boot.
std::vector<std::filesystem::path> driver_devices();

/// A text that changes with the variables that steer the system's loader.
std::string loader_settings();

/// The files and folders whose stamps change when the system's loader gains a library.
std::vector<std::filesystem::path> loader_places();

}  // namespace infer::gpu
