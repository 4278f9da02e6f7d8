// Cutting a graph where a shape depends on the data.
//
// Once the inputs are bound, the nodes that have types are the head, which is planned as any graph
// is. The other nodes are the tail, which is bound node by node during the run. Within the tail,
// each run of layers is a "Stage" node, whose body is planned for the shapes that reach it.
#pragma once

#include <memory>

#include "engine/graph/graph.h"

namespace infer {

/// Leaves only the head in a graph whose inputs are bound, and returns the tail, whose inputs are
/// the head's new outputs. Returns null and changes nothing if every output has a type.
std::shared_ptr<const Graph> cut_tail(Graph& graph);

/// The positions of the inputs of a Stage node whose elements decide a shape within it.
std::vector<std::size_t> deciding_inputs_of_stage(const Node& stage);

}  // namespace infer
