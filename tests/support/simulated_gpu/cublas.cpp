#include <cublas_v2.h>

#include "support/simulated_gpu/arrays.h"

using namespace infer::test::simulated;

namespace {

struct Handle {
  Stream* stream = nullptr;
  bool has_workspace = false;
};

/// A batch of column-major matrices, as `rows` by `columns` after the operation.
struct Matrices {
  Array array;
  bool transposed;
  int rows, columns, pitch;
  long long step;

  [[nodiscard]] std::int64_t at(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
    return matrix * step + (transposed ? column + row * pitch : row + column * pitch);
  }

  void check(int count) const {
    require(pitch >= std::max(1, transposed ? columns : rows), "a leading dimension is too small");
    array.require_holds(at(count - 1, rows - 1, columns - 1) + 1);
  }

  /// Row by row, or else column by column.
  [[nodiscard]] std::vector<float> lines(int matrix, bool by_row, bool tf32) const {
    std::vector<float> values;
    for (int line = 0; line < (by_row ? rows : columns); ++line) {
      for (int i = 0; i < (by_row ? columns : rows); ++i) {
        const float value = array.get(by_row ? at(matrix, line, i) : at(matrix, i, line));
        values.push_back(tf32 ? to_tf32(value) : value);
      }
    }
    return values;
  }
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

SIMULATED cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  const auto create = [&](Machine& machine) {
    *handle = make_handle<cublasHandle_t>(machine, Handle{});
  };
  return call<cublasStatus_t>(__func__, create, CUBLAS_STATUS_ALLOC_FAILED);
}

SIMULATED cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  destroy<Handle>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

SIMULATED cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return call<cublasStatus_t>(
      __func__, [&](Machine&) { object_of<Handle>(handle) = {&object_of<Stream>(stream)}; });
}

SIMULATED cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) {
  return CUBLAS_STATUS_SUCCESS;
}

SIMULATED cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* address,
                                               std::size_t bytes) {
  return call<cublasStatus_t>(__func__, [&](Machine&) {
    require_workspace(address, bytes);
    object_of<Handle>(handle).has_workspace = true;
  });
}

SIMULATED cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t raw, cublasOperation_t a_operation, cublasOperation_t b_operation, int m, int n,
    int k, const void* alpha, const void* a, cudaDataType a_type, int a_pitch, long long a_step,
    const void* b, cudaDataType b_type, int b_pitch, long long b_step, const void* beta, void* c,
    cudaDataType c_type, int c_pitch, long long c_step, int count, cublasComputeType_t math,
    cublasGemmAlgo_t /*algorithm*/) {
  return call<cublasStatus_t>(__func__, [&](Machine& machine) {
    const auto array = [](const void* address, cudaDataType type) {
      return Array{const_cast<void*>(address), type == CUDA_R_16F};
    };
    const Matrices left{array(a, a_type), a_operation == CUBLAS_OP_T, m, k, a_pitch, a_step};
    const Matrices right{array(b, b_type), b_operation == CUBLAS_OP_T, k, n, b_pitch, b_step};
    const Matrices result{array(c, c_type), false, m, n, c_pitch, c_step};
    for (const Matrices& each : {left, right, result}) each.check(count);
    const Handle& handle = object_of<Handle>(raw);
    require(handle.has_workspace, "cuBLAS would allocate a workspace of its own");
    require(*static_cast<const float*>(beta) == 0, "only beta = 0 is simulated");

    const float scale = *static_cast<const float*>(alpha);
    const bool tf32 = math == CUBLAS_COMPUTE_32F_FAST_TF32;
    machine.compute(*handle.stream, machine.setting("cublas_cost", 11), [=] {
      for (int matrix = 0; matrix < count; ++matrix) {
        const std::vector<float> rows = left.lines(matrix, true, tf32);
        const std::vector<float> columns = right.lines(matrix, false, tf32);
        for (std::int64_t j = 0; j < n; ++j) {
          for (std::int64_t i = 0; i < m; ++i) {
            result.array.set(result.at(matrix, i, j),
                             scale * dot(&rows[i * k], &columns[j * k], k));
          }
        }
      }
    });
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
