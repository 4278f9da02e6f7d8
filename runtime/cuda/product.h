// Matrix products through cuBLAS.
#pragma once

#include "cuda/device.h"
#include "infer/model.h"
#include "ops/work.h"

namespace infer::cuda {

/// What cuBLAS is lent under this limit. Left to itself it would allocate, which a capture forbids.
std::size_t product_workspace(std::size_t workspace_limit);

/// `alpha * a * b`. The bias and the activation of `work` are left to an epilogue.
Enqueue multiply(Precision precision, const MatrixProduct& work, void* a, void* b, void* output,
                 std::size_t workspace_bytes);

}  // namespace infer::cuda
