// From a detector's outputs to boxes in the picture.
#pragma once

#include "pictures/vision/heads/box_forms.h"

namespace infer {

class BoxHead {
 public:
  /// Lays the preset and the options over the form's own thresholds.
  BoxHead(KnownBoxes known, const ClassifierOptions& options);

  [[nodiscard]] std::span<const Output> outputs() const { return layout_.outputs; }
  /// 0 where the outputs do not tell.
  [[nodiscard]] int64_t classes() const { return layout_.classes; }
  [[nodiscard]] bool starts_with_background() const { return layout_.starts_with_background; }
  [[nodiscard]] float min_score() const { return min_score_; }
  [[nodiscard]] const Preprocessing& usual_preprocessing() const { return form_->usual; }
  [[nodiscard]] std::string summary() const;

  /// `values` has those of each of outputs(). A class past the labels is named by its number.
  /// Throws bad_output if the numbers contradict the form.
  [[nodiscard]] std::vector<Detection> read(std::span<std::vector<float>> values,
                                            const Projection& projection,
                                            std::span<const std::string> labels,
                                            float min_score) const;

 private:
  const BoxForm* form_;
  BoxLayout layout_;
  float min_score_;
  Suppression suppression_;
};

}  // namespace infer
