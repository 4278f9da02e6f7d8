// The functions of the driver and of cuBLASLt. They are looked up by name, not linked, so that one
// module loads on a host without a driver, and serves both CUDA 12 and CUDA 13.
#pragma once

#include <cublasLt.h>
#include <cuda.h>

#include <string>

#include "base/os/library.h"
#include "engine/gpu/libraries.h"

namespace infer::cuda {

// NOLINTBEGIN(readability-identifier-naming)

/// Every driver for CUDA 12 or later exports these.
struct DriverApi {
  SharedLibrary file{gpu::driver_library};

  INFER_IMPORT(cuInit);
  INFER_IMPORT(cuGetErrorString);
  INFER_IMPORT(cuDeviceGet);
  INFER_IMPORT(cuDeviceGetCount);
  INFER_IMPORT(cuDeviceGetName);
  INFER_IMPORT(cuDeviceGetPCIBusId);
  INFER_IMPORT(cuDeviceGetAttribute);
  INFER_IMPORT(cuDeviceTotalMem_v2);
  INFER_IMPORT(cuDevicePrimaryCtxRetain);
  INFER_IMPORT(cuCtxGetCurrent);
  INFER_IMPORT(cuCtxSetCurrent);

  INFER_IMPORT(cuMemGetInfo_v2);
  INFER_IMPORT(cuMemAlloc_v2);
  INFER_IMPORT(cuMemFree_v2);
  INFER_IMPORT(cuMemHostAlloc);
  INFER_IMPORT(cuMemFreeHost);
  INFER_IMPORT(cuMemsetD8Async);
  INFER_IMPORT(cuMemcpyHtoDAsync_v2);

  INFER_IMPORT(cuModuleLoadData);
  INFER_IMPORT(cuModuleUnload);
  INFER_IMPORT(cuModuleGetFunction);
  INFER_IMPORT(cuLaunchKernel);

  INFER_IMPORT(cuStreamCreate);
  INFER_IMPORT(cuStreamDestroy_v2);
  INFER_IMPORT(cuStreamWaitEvent);
  INFER_IMPORT(cuEventCreate);
  INFER_IMPORT(cuEventDestroy_v2);
  INFER_IMPORT(cuEventRecord);
  INFER_IMPORT(cuEventQuery);

  INFER_IMPORT(cuStreamBeginCapture_v2);
  INFER_IMPORT(cuStreamEndCapture);
  INFER_IMPORT(cuGraphInstantiateWithFlags);
  INFER_IMPORT(cuGraphLaunch);
  INFER_IMPORT(cuGraphDestroy);
  INFER_IMPORT(cuGraphExecDestroy);

  // CUDA 13's header declares only later versions of these three, which older drivers lack.
  template <typename... Args>
  using Function = CUresult(Args...);
  using ElapsedTime = Function<float*, CUevent, CUevent>;
  using CaptureInfo = Function<CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,
                               const CUgraphNode**, std::size_t*>;
  using UpdateDependencies = Function<CUstream, CUgraphNode*, std::size_t, unsigned>;
  ElapsedTime* elapsed_time = file.symbol<ElapsedTime>("cuEventElapsedTime");
  CaptureInfo* capture_info = file.symbol<CaptureInfo>("cuStreamGetCaptureInfo_v2");
  UpdateDependencies* update_capture_dependencies =
      file.symbol<UpdateDependencies>("cuStreamUpdateCaptureDependencies");
};

/// The name of the cuBLASLt for the CUDA version of the loaded cuDNN.
std::string cublas_name();

struct CublasApi {
  SharedLibrary file{cublas_name()};  // The core has already found and loaded it.

  INFER_IMPORT(cublasLtCreate);
  INFER_IMPORT(cublasLtDestroy);
  INFER_IMPORT(cublasLtGetVersion);
  INFER_IMPORT(cublasLtGetStatusName);
  INFER_IMPORT(cublasLtMatrixLayoutCreate);
  INFER_IMPORT(cublasLtMatrixLayoutDestroy);
  INFER_IMPORT(cublasLtMatrixLayoutSetAttribute);
  INFER_IMPORT(cublasLtMatmulDescCreate);
  INFER_IMPORT(cublasLtMatmulDescDestroy);
  INFER_IMPORT(cublasLtMatmulDescSetAttribute);
  INFER_IMPORT(cublasLtMatmulPreferenceCreate);
  INFER_IMPORT(cublasLtMatmulPreferenceDestroy);
  INFER_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  INFER_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  INFER_IMPORT(cublasLtMatmul);
};

// NOLINTEND(readability-identifier-naming)

/// The first call loads the library, and throws io_error if that fails.
template <typename Api>
const Api& api() {
  static const Api functions;
  return functions;
}

inline const DriverApi& cu() { return api<DriverApi>(); }
inline const CublasApi& cublas() { return api<CublasApi>(); }

/// An address on the GPU as the driver takes it.
inline CUdeviceptr device_pointer(const void* address) {
  return reinterpret_cast<CUdeviceptr>(address);
}

}  // namespace infer::cuda
