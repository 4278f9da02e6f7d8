// Taking some nodes of a graph as a graph of their own.
#pragma once

#include <span>
#include <vector>

#include "engine/graph/graph.h"

namespace infer {

struct GraphPart {
  Graph graph;  ///< With only the values that it uses, numbered afresh. Constants are shared.
  /// What the inputs and outputs of `graph` are in the whole.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

/// The part made of `nodes`, whose values are those of `whole`. Its inputs are `first_inputs`, and
/// then every other value that it needs from outside.
GraphPart extract_part(const Graph& whole, std::vector<Node> nodes, std::vector<ValueId> outputs,
                       std::vector<ValueId> first_inputs = {});

/// Cuts `whole` into `count` parts. `part_of` has a number for each node, and a node whose number
/// is `count` or more stays outside. A part's outputs are the values that are read outside it.
std::vector<GraphPart> partition(const Graph& whole, std::span<const std::size_t> part_of,
                                 std::size_t count);

}  // namespace infer
