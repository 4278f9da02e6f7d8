#include "pictures/vision/heads/classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace infer {

std::vector<float> ClassHead::read(std::vector<float> values) const {
  make_scores(values, scores);
  return is_binary ? std::vector{1 - values[0], values[0]} : values;
}

void make_scores(std::span<float> values, Scores how) {
  if (how == Scores::sigmoid) {
    for (float& value : values) value = 1 / (1 + std::exp(-value));
  }
  if (how != Scores::softmax) return;
  const double largest = std::ranges::max(values);
  double sum = 0;
  for (const float logit : values) sum += std::exp(logit - largest);
  for (float& logit : values) logit = static_cast<float>(std::exp(logit - largest) / sum);
}

std::vector<Prediction> rank(std::span<const float> scores, std::span<const std::string> labels,
                             int top, float least) {
  if (!std::ranges::all_of(scores, [](float score) { return std::isfinite(score); })) {
    fail(ErrorCode::bad_output, "the model's scores are NaN or infinite");
  }
  std::vector<int> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int i) { return scores[i] < least; });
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
