#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// Rewrites `node` into its operator's newest form, whatever `opset` it was written for, and checks
/// it. The node is not in the graph yet; constants and nodes that must precede it are added.
void upgrade(Graph& graph, Node& node, int64_t opset);

}  // namespace infer
