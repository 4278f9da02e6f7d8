#pragma once

#include "pictures/vision/heads/choice.h"
#include "pictures/vision/prepare/preparer.h"
#include "pictures/vision/tiling.h"

namespace infer {

/// The stages of a pipeline that never change, which all of its copies share.
struct Stages {
  Model model;
  Predictor::Setup setup;
  Preparer preparer;
  std::optional<Levels> levels;  ///< Set if pictures go to the device as bytes.
  Head head;
  std::optional<EmbeddingHead> embedding;  ///< Beside any head, or in place of one of its kind.
  std::optional<Tiling> tiling;            ///< Set if pictures go in at their own size.
  float min_score;
  int top;
  bool srgb;

  /// From the model's own description, with the options laid over it. Throws unless the model
  /// takes one picture and has an output for a head.
  static Stages settle(const Model& model, const ClassifierOptions& options);

  [[nodiscard]] LeastSize least_size() const {
    return tiling ? std::nullopt : preparer.least_size();
  }

  /// The model's input for all of a picture at once, and its size.
  [[nodiscard]] Preprocessing::Size whole_size(int64_t width, int64_t height) const;
  [[nodiscard]] Tensor whole(const PictureView& picture) const;

  /// Throws if the model cannot take an input of that size, or if a tensor would pass its limit.
  /// That takes no memory.
  void check_size(Preprocessing::Size size) const;
};

}  // namespace infer
