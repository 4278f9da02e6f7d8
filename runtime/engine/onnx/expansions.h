#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// If ONNX defines the operator of an upgraded node by others, adds those to the graph, and leaves
/// in `node` the last of them. A Constant is left without outputs.
void expand(Graph& graph, Node& node, int64_t opset);

}  // namespace infer
