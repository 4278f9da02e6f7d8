#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// If an upgraded node is one of the operators on quantised tensors, such as QLinearConv, adds a
/// DequantizeLinear for each operand, the float operator and a QuantizeLinear, and leaves in `node`
/// an Identity of the result.
void expand_quantized_operator(Graph& graph, Node& node);

}  // namespace infer
