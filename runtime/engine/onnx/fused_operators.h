#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// If the operator is one that ONNX Runtime's optimiser fuses, or one of ONNX's early experiments,
/// adds those that it stands for to the graph, and leaves in `node` the last of them.
void expand_fused_operator(Graph& graph, Node& node);

}  // namespace infer
