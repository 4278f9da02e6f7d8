// From a detector's outputs to boxes in the picture.
#pragma once

#include "options/presets.h"
#include "pictures/config/outputs.h"
#include "pictures/vision/heads/output.h"
#include "pictures/vision/prepare/preprocess.h"

namespace infer {

class BoxHead {
 public:
  /// One for the outputs' form, if they have one. `classes` is 0 where no labels tell. Unless
  /// `is_expected`, it takes labels that fit for a shape to count as a form.
  static std::optional<BoxHead> find(std::span<const Output> outputs, const OutputHints& hints,
                                     int64_t classes, bool is_expected);

  /// Lays the preset and the options over the form's own thresholds.
  void adjust(const ClassifierOptions& options);

  [[nodiscard]] std::span<const Output> outputs() const { return outputs_; }
  /// 0 where the outputs do not tell.
  [[nodiscard]] int64_t classes() const { return classes_; }
  [[nodiscard]] float min_score() const { return min_score_; }
  [[nodiscard]] std::string summary() const;

  /// `values` has those of each of outputs(). A class past the labels is named by its number.
  [[nodiscard]] std::vector<Detection> read(std::span<std::vector<float>> values,
                                            const Projection& projection,
                                            std::span<const std::string> labels,
                                            float min_score) const;

 private:
  enum class Form {
    columns,          ///< YOLOv8: centre, size and class scores, down a column for each anchor.
    with_objectness,  ///< YOLOv5: a row of centre, size, objectness and class scores.
    corners,          ///< End to end: a row of corners, score and class.
    chosen_shares,    ///< Ultralytics' RT-DETR: a row of centre and size from 0 to 1, score and
                      ///< class,
    scored_shares,    ///< or, formerly, those and class scores.
    softmax_queries,  ///< DETR: logits whose last class is "nothing", and boxes from 0 to 1.
    sigmoid_queries,  ///< RT-DETR: the same, with a score of its own for each class.
  };
  struct Candidate;

  BoxHead(Form form, std::vector<Output> outputs, int64_t classes);
  static std::optional<BoxHead> of_rows(const Output& output, const OutputHints& hints,
                                        int64_t classes);
  [[nodiscard]] std::vector<Candidate> candidates(std::span<std::vector<float>> values,
                                                  float min_score) const;

  Form form_;
  std::vector<Output> outputs_;
  int64_t classes_;
  float min_score_ = 0.25F;
  Suppression suppression_{};
};

}  // namespace infer
