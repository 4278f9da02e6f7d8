// From a model's first output to ranked predictions.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "infer/classifier.h"
#include "onnx/import.h"

namespace infer {

/// Reads the first output as one score for each class.
class ClassHead {
 public:
  /// `outputs` are those of a batch of that size. Throws unless the first holds such scores.
  ClassHead(const Network& network, std::span<const TensorType> outputs, int64_t batch);

  [[nodiscard]] int64_t classes() const { return classes_; }

  /// Throws unless a batch of another size has the same classes.
  void check(std::span<const TensorType> outputs, int64_t batch) const;

  /// The probabilities of one picture of a batch.
  [[nodiscard]] std::vector<float> scores(std::span<const Tensor> outputs, int64_t place) const;

 private:
  [[nodiscard]] int64_t count_classes(const TensorType& output, int64_t batch) const;

  std::string name_;
  std::optional<Grid> grid_;  // Set if the scores are bytes.
  bool has_probabilities_;
  int64_t classes_;
};

/// Applies a softmax, or a sigmoid to a lone logit, whose softmax would always be 1.
void to_probabilities(std::span<float> logits);

/// The `top` best scores, or all for 0. Ties go to the lower index. Throws if one is not finite.
std::vector<Prediction> rank(std::span<const float> scores, std::span<const std::string> labels,
                             int top);

}  // namespace infer
