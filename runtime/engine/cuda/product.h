// Matrix products through cuBLASLt.
#pragma once

#include "engine/cuda/device.h"
#include "engine/ops/work.h"
#include "infer/model.h"

namespace infer::cuda {

/// `alpha * a * b + bias + residual`, perhaps followed by ReLU.
struct ProductData {
  void* a = nullptr;
  void* b = nullptr;
  void* output = nullptr;
  int64_t output_pitch = 0;
  void* bias = nullptr;      ///< A value for each column, or null.
  void* residual = nullptr;  ///< Or null. Both a residual and `relu` need a bias.
  int64_t residual_pitch = 0;
  bool relu = false;
};

struct ProductPlan {
  Launches launches;
  std::size_t workspace_bytes = 0;
};

/// The bias and the activation of `work` are not read. Without a `device`, the launches can only be
/// counted. Throws a lasting fault if cuBLASLt has no kernel.
ProductPlan plan_product(const Device* device, Precision precision, const MatrixProduct& work,
                         const ProductData& data, std::size_t workspace_limit);

}  // namespace infer::cuda
