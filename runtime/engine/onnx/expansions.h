#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// If ONNX defines an upgraded node's operator in terms of other operators, adds those to the
/// graph, and turns `node` into an Identity of the result. A Constant is left without outputs.
void expand(Graph& graph, Node& node, int64_t opset);

}  // namespace infer
