#include "cuda/product.h"

#include <algorithm>

#include "cuda/element.h"

namespace infer::cuda {
namespace {

/// How cuBLAS, which is column-major, must read a matrix to get its transpose.
struct Reading {
  cublasOperation_t operation;
  int pitch;
};

Reading transpose_of(MatrixStrides strides, int64_t columns) {
  if (strides.column == 1 && strides.row >= columns) return {CUBLAS_OP_N, narrow(strides.row)};
  return {CUBLAS_OP_T, narrow(strides.column)};
}

}  // namespace

std::size_t product_workspace(std::size_t workspace_limit) {
  return std::min(workspace_limit, std::size_t{4} << 20U);
}

// A row-major a * b is a column-major b' * a'. One call takes the batch's innermost axis.
Enqueue multiply(Precision precision, const MatrixProduct& work, void* a, void* b, void* output,
                 std::size_t workspace_bytes) {
  const Reading read_a = transpose_of(work.a, work.depth);
  const Reading read_b = transpose_of(work.b, work.columns);
  const auto type = precision == Precision::fp16 ? CUDA_R_16F : CUDA_R_32F;
  const auto math =
      precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  return [=](const Queue& queue) {
    check(cublasSetWorkspace(queue.cublas, queue.workspace, workspace_bytes), "set up cuBLAS");
    const auto& step = work.batch.row().strides;
    const float zero = 0;
    work.batch.for_each_run({0, work.batch.count()}, [&](const auto& start, int64_t count) {
      const auto at = [&](void* array, std::size_t which) {
        return static_cast<std::byte*>(array) + start[which] * element_bytes(precision);
      };
      check(cublasGemmStridedBatchedEx(
                queue.cublas, read_b.operation, read_a.operation, narrow(work.columns),
                narrow(work.rows), narrow(work.depth), &work.alpha, at(b, 1), type, read_b.pitch,
                step[1], at(a, 0), type, read_a.pitch, step[0], &zero, at(output, 2), type,
                narrow(work.columns), step[2], narrow(count), math, CUBLAS_GEMM_DEFAULT),
            "multiply matrices");
    });
  };
}

}  // namespace infer::cuda
