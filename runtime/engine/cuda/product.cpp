// cuBLASLt is column-major, so a row-major a * b is given to it as b' * a'.
#include "engine/cuda/product.h"

#include <algorithm>
#include <numeric>

#include "engine/cuda/convolution.h"
#include "engine/cuda/element.h"

namespace infer::cuda {
namespace {

constexpr std::string_view planning = "plan a matrix product";

using Layout = Owned<cublasLtMatrixLayout_t, &CublasApi::cublasLtMatrixLayoutDestroy>;
using Operation = Owned<cublasLtMatmulDesc_t, &CublasApi::cublasLtMatmulDescDestroy>;
using Preference = Owned<cublasLtMatmulPreference_t, &CublasApi::cublasLtMatmulPreferenceDestroy>;

/// `setter` is one of the functions that set an attribute of `descriptor` from its bytes.
void set(auto* setter, const auto& descriptor, auto name, auto value) {
  check(setter(descriptor.get(), name, &value, sizeof value), planning);
}

/// A batched product. One cuBLASLt call covers the batch's innermost axis.
class Product {
 public:
  Product(Precision precision, const MatrixProduct& work, const ProductData& data)
      : precision_(precision),
        work_(work),
        data_(data),
        operation_(create<Operation>(
            planning, cublas().cublasLtMatmulDescCreate,
            precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
            CUDA_R_32F)),
        a_(operand(CUBLASLT_MATMUL_DESC_TRANSB, work.a, work.rows, work.depth, 0)),
        b_(operand(CUBLASLT_MATMUL_DESC_TRANSA, work.b, work.depth, work.columns, 1)),
        output_(layout(work.columns, work.rows, data.output_pitch, 2)),
        residual_(layout(work.columns, work.rows,
                         data.residual != nullptr ? data.residual_pitch : data.output_pitch, 2)) {
    if (data.bias == nullptr) return;
    describe(CUBLASLT_MATMUL_DESC_EPILOGUE,
             data.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS);
    describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, data.bias);
  }

  /// Returns the workspace that the chosen kernel needs.
  std::size_t choose_kernel(cublasLtHandle_t handle, std::size_t workspace_limit) {
    constexpr std::size_t most_useful = std::size_t{32} << 20U;  // As NVIDIA advises.
    const auto wishes = create<Preference>(planning, cublas().cublasLtMatmulPreferenceCreate);
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
      set(cublas().cublasLtMatmulPreferenceSetAttribute, wishes, name, value);
    };
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
         std::uint64_t{std::min(workspace_limit, most_useful)});
    wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(data_.b, 1));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(data_.a, 0));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(addend(), 2));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(data_.output, 2));
    int found = 0;
    check(cublas().cublasLtMatmulAlgoGetHeuristic(handle, operation_.get(), b_.get(), a_.get(),
                                                  residual_.get(), output_.get(), wishes.get(), 1,
                                                  &choice_, &found),
          planning);
    check(found > 0 ? choice_.state : CUBLAS_STATUS_NOT_SUPPORTED, planning);
    return choice_.workspaceSize;
  }

  void enqueue(const Queue& queue, const StridedLoop<3>::Offsets& start) const {
    const auto at = [&](void* array, std::size_t which) {
      return static_cast<std::byte*>(array) + start[which] * element_bytes(precision_);
    };
    const float residual_share = data_.residual != nullptr ? 1 : 0;
    check(cublas().cublasLtMatmul(queue.cublas, operation_.get(), &work_.alpha, at(data_.b, 1),
                                  b_.get(), at(data_.a, 0), a_.get(), &residual_share,
                                  at(addend(), 2), residual_.get(), at(data_.output, 2),
                                  output_.get(), &choice_.algo, queue.workspace,
                                  choice_.workspaceSize, queue.stream),
          "multiply matrices");
  }

 private:
  [[nodiscard]] void* addend() const {
    return data_.residual != nullptr ? data_.residual : data_.output;
  }

  void describe(cublasLtMatmulDescAttributes_t name, auto value) const {
    set(cublas().cublasLtMatmulDescSetAttribute, operation_, name, value);
  }

  /// `which` selects the matrix's batch strides: 0 for a, 1 for b, 2 for the output.
  [[nodiscard]] Layout layout(int64_t rows, int64_t columns, int64_t pitch,
                              std::size_t which) const {
    auto made = create<Layout>(planning, cublas().cublasLtMatrixLayoutCreate,
                               precision_ == Precision::fp16 ? CUDA_R_16F : CUDA_R_32F, rows,
                               columns, pitch);
    auto* setter = cublas().cublasLtMatrixLayoutSetAttribute;
    set(setter, made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, narrow(work_.batch.row().length));
    set(setter, made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
        work_.batch.row().strides[which]);
    return made;
  }

  /// Describes a matrix of `height` by `width` so that cuBLASLt reads its transpose.
  [[nodiscard]] Layout operand(cublasLtMatmulDescAttributes_t transposition, MatrixStrides strides,
                               int64_t height, int64_t width, std::size_t which) const {
    const bool by_rows = strides.column == 1 && strides.row >= width;
    describe(transposition, by_rows ? CUBLAS_OP_N : CUBLAS_OP_T);
    return by_rows ? layout(width, height, strides.row, which)
                   : layout(height, width, strides.column, which);
  }

  /// The alignment, in bytes, that every matrix of the batch has.
  [[nodiscard]] std::uint32_t alignment_of(const void* array, std::size_t which) const {
    int64_t step = work_.batch.at(0)[which];
    for (const auto& axis : work_.batch.dimensions()) step = std::gcd(step, axis.strides[which]);
    return static_cast<std::uint32_t>(
        std::gcd(alignment_of_address(array), step * element_bytes(precision_)));
  }

  Precision precision_;
  MatrixProduct work_;
  ProductData data_;
  Operation operation_;
  Layout a_;
  Layout b_;
  Layout output_;
  Layout residual_;
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

ProductPlan plan_product(const Device* device, Precision precision, const MatrixProduct& work,
                         const ProductData& data, std::size_t workspace_limit) {
  ProductPlan plan;
  std::shared_ptr<Product> product;
  if (device != nullptr) {
    product = std::make_shared<Product>(precision, work, data);
    plan.workspace_bytes = product->choose_kernel(device->queue().cublas, workspace_limit);
  }
  work.batch.for_each_run({0, work.batch.count()}, [&](const auto& start, int64_t /*count*/) {
    plan.launches.push_back({[=](const Queue& queue) { product->enqueue(queue, start); }});
  });
  return plan;
}

}  // namespace infer::cuda
