// Changes to what a graph takes and gives.
#pragma once

#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/onnx/messages.h"

namespace infer {

/// Makes the tensor of that name one more output. Throws bad_argument if no node computes it.
void add_output(proto::Graph& body, const std::string& name);

/// Where an output is a ZipMap's map from names to scores, gives the scores in its place, drops the
/// outputs that are text, and returns the names.
std::vector<std::string> unzip_scores(proto::Graph& body);

/// What the last layer before an output reads, if that layer is a classifier's. The graph is
/// sorted.
std::optional<ValueId> before_classifier(Graph& graph);

}  // namespace infer
