// Changes to a graph's outputs.
#pragma once

#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/onnx/messages.h"

namespace infer {

/// Adds the tensor `name` to the graph's outputs. Throws bad_argument if no node computes it.
void add_output(proto::Graph& body, const std::string& name);

/// If the graph has a ZipMap, which pairs class names with scores, outputs the plain scores
/// instead, drops the text outputs, and returns the class names.
std::vector<std::string> unzip_scores(proto::Graph& body);

/// The input of the classifier, which is the last Conv, Gemm or MatMul before an output. Empty if
/// there is no such layer. The graph must be sorted.
std::optional<ValueId> before_classifier(Graph& graph);

}  // namespace infer
