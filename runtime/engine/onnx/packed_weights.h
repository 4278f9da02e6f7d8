// Unpacks ONNX Runtime's low-bit weights into a matrix of floats, with a column for each output.
#pragma once

#include "engine/ops/operator.h"

namespace infer {

/// The weights of a MatMulNBits.
Tensor unpack_blocks(const Call& call);

/// The weights of a MatMulBnb4.
Tensor unpack_bnb4(const Call& call);

}  // namespace infer
