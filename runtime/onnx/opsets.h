#pragma once

#include "graph/graph.h"

namespace infer {

inline constexpr int oldest_opset = 7;

/// Rewrites `node` into the one form that ops/ knows, whatever `opset` it was written for. The node
/// is not in the graph yet; constants and nodes that must precede it are added.
void upgrade(Graph& graph, Node& node, int opset);

}  // namespace infer
