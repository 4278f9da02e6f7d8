// Decides a model's preprocessing, from the options, its files and its graph.
#pragma once

#include "engine/session/engine.h"
#include "infer/predictor.h"
#include "pictures/vision/prepare/preprocess.h"

namespace infer {

/// Throws unsupported_model unless the model takes one picture, and at most a detector's mask or
/// sizes beside it.
PictureInput picture_input(const Network& network);

/// That second input, for a batch of that shape. The mask counts every pixel, and the sizes are the
/// input's own. Empty if the model has one input.
std::vector<Tensor> companions_of(const Network& network, const Shape& pictures);

struct InputSetup {
  Preprocessing recipe;
  std::string source;
  bool is_guessed;
  bool has_size;        ///< The model's description or the options give a size.
  std::string notice;   ///< If something was assumed, the start of a notice about the recipe.
  std::string doubt{};  ///< As in Predictor::Setup.
};

/// Whether the model's files or its graph say what values it takes.
bool knows_its_values(const Engine& engine, const PictureInput& input,
                      const ClassifierOptions& options);

/// `usual` is the fallback if nothing describes the preprocessing.
InputSetup settle_input(const Engine& engine, const PictureInput& input,
                        const ClassifierOptions& options, const Preprocessing& usual);

}  // namespace infer
