// From a model's output to ranked predictions.
#pragma once

#include <cmath>

#include "infer/predictor.h"
#include "pictures/vision/heads/output.h"

namespace infer {

/// Reads a list as one score for each class.
struct ClassHead {
  Output output;
  Scores scores;
  bool is_binary = false;  ///< The one score is the second class's, and the first gets the rest.

  [[nodiscard]] int64_t classes() const { return is_binary ? 2 : output.count(); }
  /// A score for each class, from the output's values for one picture.
  [[nodiscard]] std::vector<float> read(std::vector<float> values) const;
};

void make_scores(std::span<float> values, Scores how);

/// The `top` best classes that score at least `least`, or all of them if `top` is 0. Ties go to the
/// lower index. Throws if a score is not finite.
std::vector<Prediction> rank(std::span<const float> scores, std::span<const std::string> labels,
                             int top, float least = -HUGE_VALF);

}  // namespace infer
