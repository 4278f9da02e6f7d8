#include "engine/cuda/status.h"

#include <algorithm>
#include <array>

namespace infer::cuda {
namespace {

using Kind = Fault::Kind;

Kind kind_of(cudnnStatus_t status) {
  switch (status) {
    case CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED:
    case CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED: return Kind::out_of_memory;
    case CUDNN_STATUS_NOT_INITIALIZED: return Kind::passing;  // What a full GPU often gives.
    default: return status >= CUDNN_STATUS_INTERNAL_ERROR ? Kind::passing : Kind::lasting;
  }
}

Kind kind_of(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_ALLOC_FAILED: return Kind::out_of_memory;
    case CUBLAS_STATUS_ARCH_MISMATCH:
    case CUBLAS_STATUS_INVALID_VALUE:
    case CUBLAS_STATUS_NOT_SUPPORTED: return Kind::lasting;
    default: return Kind::passing;
  }
}

}  // namespace

std::string cublas_name() { return gpu::cublas_library(cudnnGetCudartVersion()); }

void check(cudnnStatus_t status, std::string_view action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 300> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  std::ranges::replace(detail, '\n', '\0');
  fault(kind_of(status), "cannot {}: {}{}{}", action, cudnnGetErrorString(status),
        detail[0] != '\0' ? ": " : "", detail.data());
}

void check(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fault(kind_of(status), "cannot {}: {}", action, cublas().cublasLtGetStatusName(status));
}

}  // namespace infer::cuda
