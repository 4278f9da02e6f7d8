#pragma once

#include "pictures/vision/heads/choice.h"
#include "pictures/vision/prepare/preparer.h"
#include "pictures/vision/tiling.h"

namespace infer {

/// The immutable parts of a Pipeline, which all copies of a predictor share.
struct Stages {
  Model model;
  Predictor::Setup setup;
  Preparer preparer;
  std::optional<Levels> levels;  ///< Set if pictures go to the device as bytes.
  Head head;
  /// Options::embedding, which is added to any head's answer, and replaces an EmbeddingHead's.
  std::optional<EmbeddingHead> embedding;
  std::optional<Tiling> tiling;  ///< Set if pictures go in at their own size.
  float min_score;
  int top;
  bool srgb;

  /// Builds the stages from the model's own description, with `options` overriding it. Throws
  /// unless the model takes one picture and has an output that a head can read.
  static Stages settle(const Model& model, const ClassifierOptions& options);

  [[nodiscard]] LeastSize least_size() const {
    return tiling ? std::nullopt : preparer.least_size();
  }

  /// The model's input for a whole picture without tiles, and the size of that input.
  [[nodiscard]] Preprocessing::Size whole_size(int64_t width, int64_t height) const;
  [[nodiscard]] Tensor whole(const PictureView& picture) const;

  /// Throws if the model cannot take an input of that size, or if a tensor would pass its limit.
  /// The check allocates no tensors.
  void check_size(Preprocessing::Size size) const;
};

}  // namespace infer
