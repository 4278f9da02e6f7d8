// From a model's first output to ranked predictions.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "infer/classifier.h"

namespace infer {

/// Whether the graph's first output has already been through a softmax or a sigmoid.
bool ends_in_probabilities(const Graph& graph);

/// Applies a softmax, or a sigmoid to a lone logit, whose softmax would always be 1.
void to_probabilities(std::span<float> logits);

/// The `top` best scores, or all for 0. Ties go to the lower index. Throws if one is not finite.
std::vector<Prediction> rank(std::span<const float> scores, std::span<const std::string> labels,
                             int top);

}  // namespace infer
