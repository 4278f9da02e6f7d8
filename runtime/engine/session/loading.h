// From a file to a simplified network, and the verdict on whether it can run.
#pragma once

#include <span>
#include <vector>

#include "engine/onnx/import.h"
#include "infer/inspect.h"

namespace infer {

using UnsupportedNodes = std::vector<Inspection::UnsupportedNode>;

Network load_network(const ModelSource& source, const Options& options = {});

/// Gives the inputs of `graph`, a copy of the network's, their declared types. A free first axis
/// gets the length `batch`, and any other free axis that of a typical picture's side.
void set_typical_inputs(Graph& graph, const Network& network, int64_t batch);

/// The graph with typical input shapes, which shows the types of its values and the nodes that
/// cannot run, as far as a guess can. Throws if the network contradicts the shapes it declares.
Graph try_out(const Network& network);

/// The nodes of `graph` that have a refusal.
UnsupportedNodes refused_nodes(const Graph& graph);

/// Throws one error that names all of `nodes`. Does nothing if `nodes` is empty.
void refuse_if_any(const UnsupportedNodes& nodes);

}  // namespace infer
