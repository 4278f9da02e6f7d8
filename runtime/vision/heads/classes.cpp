#include "vision/heads/classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/quantized_ends.h"

namespace infer {
namespace {

/// Whether the first output has already been through a softmax or a sigmoid.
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

}  // namespace

ClassHead::ClassHead(const Network& network, std::span<const TensorType> outputs, int64_t batch)
    : name_(network.outputs[0].name),
      grid_(output_grid(network.graph, outputs[0].element)),
      has_probabilities_(ends_in_probabilities(network.graph)),
      classes_(count_classes(outputs[0], batch)) {}

void ClassHead::check(std::span<const TensorType> outputs, int64_t batch) const {
  if (count_classes(outputs[0], batch) != classes_) {
    fail(ErrorCode::unsupported_model, "output '{}' does not grow with the batch", name_);
  }
}

int64_t ClassHead::count_classes(const TensorType& output, int64_t batch) const {
  const int64_t classes = output.count() / batch;
  const bool one_list = classes == 1 || std::ranges::count(output.shape, classes) > 0;
  if ((output.element != DataType::float32 && !grid_) || classes == 0 || !one_list ||
      (batch > 1 && output.shape[0] != batch)) {
    fail(ErrorCode::unsupported_model, "output '{}' is {}, not one float32 score a class", name_,
         output.text());
  }
  return classes;
}

std::vector<float> ClassHead::scores(std::span<const Tensor> outputs, int64_t place) const {
  std::vector<float> scores(classes_);
  if (grid_) {
    dequantize(outputs[0], place * classes_, *grid_, scores);
  } else {
    std::copy_n(outputs[0].values<float>().data() + place * classes_, classes_, scores.begin());
  }
  if (!has_probabilities_) to_probabilities(scores);
  return scores;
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
  const auto place = [&](int i) { return std::pair(-scores[i], i); };
  std::ranges::nth_element(order, end, {}, place);
  order.erase(end, order.end());
  std::ranges::sort(order, {}, place);

  std::vector<Prediction> predictions;
  predictions.reserve(order.size());
  for (const int i : order) predictions.push_back({i, labels[i], scores[i]});
  return predictions;
}

}  // namespace infer
