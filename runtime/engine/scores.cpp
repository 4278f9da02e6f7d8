#include "engine/scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace infer {

bool ends_in_probabilities(const Graph& graph) {
  constexpr std::string_view keep_probabilities[] = {
      // Those that move values,
      "Concat", "Flatten", "Gather", "Reshape", "Slice", "Split", "Squeeze", "Transpose",
      "Unsqueeze",
      // pool them,
      "GlobalAveragePool", "GlobalMaxPool", "ReduceMax", "ReduceMean",
      // or round them.
      "Cast", "CastLike", "Clip", "DequantizeLinear", "QuantizeLinear", "RoundToHalf"};
  ValueId value = graph.outputs[0];
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::count(node->outputs, value) == 0) continue;
    if (std::ranges::count(keep_probabilities, node->op) == 0) {
      return node->op == "Softmax" || node->op == "Sigmoid";
    }
    value = node->input(0);
  }
  return false;
}

void to_probabilities(std::span<float> logits) {
  if (logits.size() == 1) {
    logits[0] = 1 / (1 + std::exp(-logits[0]));
    return;
  }
  const double largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  for (float& logit : logits) logit = static_cast<float>(std::exp(logit - largest) / sum);
}

std::vector<Prediction> rank(std::span<const float> scores, std::span<const std::string> labels,
                             int top) {
  if (!std::ranges::all_of(scores, [](float score) { return std::isfinite(score); })) {
    fail(ErrorCode::bad_output, "the model's scores are NaN or infinite");
  }
  std::vector<int> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = top > 0 && top < std::ssize(order) ? order.begin() + top : order.end();
  std::ranges::partial_sort(order, end, {}, [&](int i) { return std::pair(-scores[i], i); });
  order.erase(end, order.end());

  std::vector<Prediction> predictions;
  predictions.reserve(order.size());
  for (const int i : order) predictions.push_back({i, labels[i], scores[i]});
  return predictions;
}

}  // namespace infer
