// The driver and NVML, and rename(), so that a process can be killed as it writes to the cache.
#include <cuda.h>
#include <fcntl.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "support/simulated_gpu/machine.h"

using namespace infer::test::simulated;

namespace {

constexpr std::size_t total_bytes = std::size_t{8} << 30U;

/// Their addresses stand for the GPUs' contexts and NVML handles.
std::array<char, 8> tokens;

int gpu_of(const void* token) {
  return token != nullptr ? static_cast<int>(static_cast<const char*>(token) - tokens.data()) : -1;
}

struct NvmlProcess {
  unsigned id;
  std::uint64_t bytes;
  unsigned gpu_instance, compute_instance;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

SIMULATED CUresult cuDriverGetVersion(int* version) {
  return call<CUresult>(__func__, [&](Machine& machine) {
    *version = static_cast<int>(machine.setting("driver", CUDA_VERSION));
  });
}

SIMULATED CUresult cuInit(unsigned /*flags*/) {
  return call<CUresult>(__func__, [](Machine& machine) {
    return machine.free_bytes().empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuGetErrorString(CUresult status, const char** text) {
  switch (status) {
    case CUDA_ERROR_OUT_OF_MEMORY: *text = "out of memory"; break;
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      *text = "CUDA-capable device(s) is/are busy or unavailable";
      break;
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
      *text = "no kernel image is available for execution on the device";
      break;
    case CUDA_ERROR_ILLEGAL_ADDRESS: *text = "an illegal memory access was encountered"; break;
    case CUDA_ERROR_LAUNCH_FAILED: *text = "unspecified launch failure"; break;
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      *text = "system has unsupported display driver / cuda driver combination";
      break;
    default: *text = "unknown error";
  }
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuDeviceGetCount(int* count) {
  return call<CUresult>(
      __func__, [&](Machine& machine) { *count = static_cast<int>(machine.free_bytes().size()); });
}

SIMULATED CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  std::snprintf(name, size, "Simulated GPU");
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice device) {
  std::snprintf(id, size, "%d", device);
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  return call<CUresult>(__func__, [&](Machine& machine) {
    const auto architecture = static_cast<int>(machine.setting("architecture", 90));
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? architecture / 10
             : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? architecture % 10
                                                                         : 132;
  });
}

SIMULATED CUresult cuDeviceTotalMem_v2(std::size_t* bytes, CUdevice /*device*/) {
  *bytes = total_bytes;
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call<CUresult>(
      __func__, [&](Machine&) { *context = reinterpret_cast<CUcontext>(&tokens.at(device)); });
}

SIMULATED CUresult cuCtxGetCurrent(CUcontext* context) {
  const int gpu = Machine::current_gpu();
  *context = gpu >= 0 ? reinterpret_cast<CUcontext>(&tokens.at(gpu)) : nullptr;
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuCtxSetCurrent(CUcontext context) {
  Machine::current_gpu() = gpu_of(context);
  Machine::is_tuning() = false;
  return call<CUresult>(__func__, [](Machine&) {});
}

SIMULATED int nvmlInit_v2() { return 0; }

SIMULATED int nvmlDeviceGetHandleByPciBusId_v2(const char* id, void** device) {
  *device = &tokens.at(std::stoi(id));
  return 0;
}

SIMULATED int nvmlDeviceGetMemoryInfo(void* device, std::uint64_t* total_free_used) {
  return call<int>(__func__, [&](Machine& machine) {
    total_free_used[0] = total_bytes;
    total_free_used[1] = machine.free_bytes().at(gpu_of(device));
    total_free_used[2] = total_bytes - total_free_used[1];
  });
}

SIMULATED int nvmlDeviceGetComputeRunningProcesses_v3(void* device, unsigned* count,
                                                      NvmlProcess* processes) {
  return call<int>(__func__, [&](Machine& machine) {
    *count = 1;
    *processes = {4242, total_bytes - machine.free_bytes().at(gpu_of(device)), 0, 0};
  });
}

SIMULATED int nvmlDeviceGetGraphicsRunningProcesses_v3(void*, unsigned* count, NvmlProcess*) {
  *count = 0;
  return 0;
}

SIMULATED int nvmlSystemGetProcessName(unsigned /*id*/, char* name, unsigned size) {
  std::snprintf(name, size, "train.py");
  return 0;
}

SIMULATED int rename(const char* from, const char* to) noexcept {
  return call<int>(__func__, [&](Machine&) { return renameat(AT_FDCWD, from, AT_FDCWD, to); });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
