#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// If the operator is one that ONNX Runtime's optimiser fuses, or one of ONNX's early experiments,
/// rewrites `node` in standard operators, and adds any further nodes to the graph.
void expand_fused_operator(Graph& graph, Node& node);

}  // namespace infer
