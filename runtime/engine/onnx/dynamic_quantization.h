#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// Rewrites DynamicQuantizeLinear, ConvInteger and MatMulInteger into float work, in a sorted
/// graph. ONNX takes one range for a whole tensor, which would let a picture's neighbours in a
/// batch change its scores. Here each picture has its own, or the batch is refused.
void expand_dynamic_quantization(Graph& graph);

}  // namespace infer
