// Matrix products through cuBLAS.
#pragma once

#include "cuda/convolution.h"
#include "cuda/device.h"
#include "infer/model.h"
#include "ops/work.h"

namespace infer::cuda {

/// What cuBLAS is lent. Left to itself it would allocate, which a capture forbids.
struct ProductSpace {
  /// With less, cuBLAS may fail. The arena holds this much, whatever the workspace limit.
  static constexpr std::size_t reserve_bytes = std::size_t{16} << 10U;

  /// What NVIDIA advises for this architecture.
  static ProductSpace advised(int architecture, void* reserve);
  [[nodiscard]] ProductSpace within(std::size_t workspace_limit) const;

  [[nodiscard]] std::size_t bytes() const { return std::max(workspace_bytes, reserve_bytes); }
  [[nodiscard]] void* address(const Queue& queue) const {
    return workspace_bytes > 0 ? queue.workspace : reserve;
  }

  std::size_t workspace_bytes = 0;  ///< 0 if it takes the reserve.
  void* reserve = nullptr;
};

/// `alpha * a * b`. The bias and the activation of `work` are left to an epilogue.
Enqueue multiply(Precision precision, const MatrixProduct& work, void* a, void* b, void* output,
                 ProductSpace space);

/// A 1x1 convolution of the sizes in `work`, with its bias, residual and ReLU, in one kernel.
/// Throws a lasting fault if cuBLASLt has none.
Enqueue multiply_fused(const Device& device, Precision precision, const MatrixProduct& work,
                       const ConvolutionData& data, bool relu, ProductSpace space);

}  // namespace infer::cuda
