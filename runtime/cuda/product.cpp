#include "cuda/product.h"

#include <cublasLt.h>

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

cudaDataType type_of(Precision precision) {
  return precision == Precision::fp16 ? CUDA_R_16F : CUDA_R_32F;
}

cublasComputeType_t math_of(Precision precision) {
  return precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// A cuBLAS handle holds one of cuBLASLt, and may be cast to it.
cublasLtHandle_t light(cublasHandle_t handle) { return reinterpret_cast<cublasLtHandle_t>(handle); }

using MatrixLayout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

struct FusedProduct {
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
  MatrixLayout filter;
  MatrixLayout input;
  MatrixLayout output;
  cublasLtMatmulHeuristicResult_t choice{};
};

}  // namespace

ProductSpace ProductSpace::advised(int architecture, void* reserve) {
  return {std::size_t{architecture >= 90 ? 32U : 4U} << 20U, reserve};
}

ProductSpace ProductSpace::within(std::size_t workspace_limit) const {
  return {workspace_limit > reserve_bytes ? std::min(workspace_limit, workspace_bytes) : 0,
          reserve};
}

// A row-major a * b is a column-major b' * a'. One call takes the batch's innermost axis.
Enqueue multiply(Precision precision, const MatrixProduct& work, void* a, void* b, void* output,
                 ProductSpace space) {
  const Reading read_a = transpose_of(work.a, work.depth);
  const Reading read_b = transpose_of(work.b, work.columns);
  const auto type = type_of(precision);
  const auto math = math_of(precision);
  return [=](const Queue& queue) {
    check(cublasSetWorkspace(queue.cublas, space.address(queue), space.bytes()), "set up cuBLAS");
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

// Column-major, the filter is depth x columns and each pixel is a column, so the bias is by row.
Enqueue multiply_fused(const Device& device, Precision precision, const MatrixProduct& work,
                       const ConvolutionData& data, bool relu, ProductSpace space) {
  constexpr std::string_view action = "plan a matrix product";
  const auto layout = [&](int64_t rows, int64_t columns) {
    return create<MatrixLayout>(action, cublasLtMatrixLayoutCreate, type_of(precision), rows,
                                columns, rows);
  };
  const auto product = std::make_shared<FusedProduct>(
      FusedProduct{create<decltype(FusedProduct::operation)>(action, cublasLtMatmulDescCreate,
                                                             math_of(precision), CUDA_R_32F),
                   layout(work.depth, work.columns), layout(work.depth, work.rows),
                   layout(work.columns, work.rows)});
  const auto describe = [&](cublasLtMatmulDescAttributes_t name, auto value) {
    check(cublasLtMatmulDescSetAttribute(product->operation.get(), name, &value, sizeof value),
          action);
  };
  describe(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  describe(CUBLASLT_MATMUL_DESC_EPILOGUE,
           relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS);
  describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, data.bias);

  const auto wishes = create<Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy>>(
      action, cublasLtMatmulPreferenceCreate);
  const auto wish = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    check(cublasLtMatmulPreferenceSetAttribute(wishes.get(), name, &value, sizeof value), action);
  };
  wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{space.bytes()});
  wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
       std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  int found = 0;
  check(cublasLtMatmulAlgoGetHeuristic(light(device.queue().cublas), product->operation.get(),
                                       product->filter.get(), product->input.get(),
                                       product->output.get(), product->output.get(), wishes.get(),
                                       1, &product->choice, &found),
        action);
  check(found > 0 ? product->choice.state : CUBLAS_STATUS_NOT_SUPPORTED, action);

  return [=](const Queue& queue) {
    const float one = 1;
    const float residual_share = data.residual != nullptr ? 1 : 0;
    check(cublasLtMatmul(light(queue.cublas), product->operation.get(), &one, data.filter,
                         product->filter.get(), data.input, product->input.get(), &residual_share,
                         data.residual != nullptr ? data.residual : data.output,
                         product->output.get(), data.output, product->output.get(),
                         &product->choice.algo, space.address(queue), space.bytes(), queue.stream),
          "multiply matrices");
  };
}

}  // namespace infer::cuda
