#include "pictures/vision/heads/embeddings.h"

#include <algorithm>

#include "base/text.h"

namespace infer {
namespace {

constexpr std::string_view telling_names[] = {"embed", "pooler", "feature", "hidden_state"};

}  // namespace

int EmbeddingHead::preference(const Output& output) {
  const std::string name = lower_case(output.name());
  const auto* found = std::ranges::find_if(
      telling_names, [&](std::string_view part) { return name.find(part) != std::string::npos; });
  return static_cast<int>(found - std::begin(telling_names));
}

/// SqueezeNet ends in a pool too, so a length that suggests classes, under 64 or ImageNet's, does
/// not count.
bool EmbeddingHead::suits(const Output& output) {
  constexpr std::string_view last_steps[] = {
      "AveragePool",        "BatchNormalization", "Div",       "GlobalAveragePool", "GlobalMaxPool",
      "LayerNormalization", "LpNormalization",    "ReduceMean"};
  if (!output.is_real() || output.count() < 2 || output.range() != Output::Range::any) return false;
  if (preference(output) < std::ssize(telling_names)) return true;
  const int64_t length = output.count();
  return output.is_list() && length >= 64 && length != 1000 && length != 1001 &&
         std::ranges::count(last_steps, output.last_step()) > 0;
}

bool EmbeddingHead::has_usual_width(const Output& output) {
  constexpr std::string_view names_of_scores[] = {"class", "logit", "prob", "score"};
  const std::string name = lower_case(output.name());
  const auto is_in_name = [&](std::string_view part) {
    return name.find(part) != std::string::npos;
  };
  return output.is_real() && output.is_list() && output.range() == Output::Range::any &&
         output.count() >= 64 && output.count() % 32 == 0 && output.last_step() != "LogSoftmax" &&
         std::ranges::none_of(names_of_scores, is_in_name);
}

EmbeddingHead::EmbeddingHead(Output output, bool keeps_all, bool channels_last)
    : output_(std::move(output)), length_(output_.count()), channels_last_(channels_last) {
  const Shape& shape = output_.shape();
  if (keeps_all || output_.is_list() || length_ == 0) return;
  if (shape.size() == 3) length_ = shape[2];
  if (shape.size() == 4) {
    length_ = shape[channels_last ? 3 : 1];
    places_ = output_.count() / length_;
  }
}

std::vector<float> EmbeddingHead::read(std::vector<float> values) const {
  if (places_ == 1) return {values.begin(), values.begin() + length_};
  std::vector<double> sums(length_);
  for (int64_t i = 0; i < std::ssize(values); ++i)
    sums[channels_last_ ? i % length_ : i / places_] += values[i];
  values.clear();
  for (const double sum : sums)
    values.push_back(static_cast<float>(sum / static_cast<double>(places_)));
  return values;
}

}  // namespace infer
