#pragma once

#include "infer/classifier.h"
#include "vision/heads/classes.h"
#include "vision/prepare/preparer.h"

namespace infer {

/// The stages of a pipeline that never change, which all of its copies share.
struct Stages {
  Model model;
  Classifier::Setup setup;
  Preparer preparer;
  std::optional<Levels> levels;  ///< Set if pictures go to the device as bytes.
  ClassHead head;
  int top;
  bool srgb;

  /// From the model's own description, with the options laid over it. Throws unless the model
  /// takes one picture and its first output holds one score a class.
  static Stages settle(const Model& model, const ClassifierOptions& options);
};

}  // namespace infer
