// ONNX Runtime's weights of a few bits each, as a matrix of floats with a column for each output.
#pragma once

#include "engine/ops/operator.h"

namespace infer {

/// Of a MatMulNBits.
Tensor unpack_blocks(const Call& call);

/// Of a MatMulBnb4.
Tensor unpack_bnb4(const Call& call);

}  // namespace infer
