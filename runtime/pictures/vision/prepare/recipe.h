// Merges partial descriptions of preprocessing into a *recipe*: a Preprocessing with every field
// set.
#pragma once

#include <string>

#include "infer/preprocessing.h"
#include "pictures/vision/prepare/preprocess.h"

namespace infer {

/// What a model that says nothing most likely wants: Keras's convention if its channels come last,
/// and torchvision's otherwise.
Preprocessing default_preprocessing(const PictureInput& input);

/// Lays `overrides` over `base`, and sets every field but `crop_fraction`. What neither gives is
/// neutral: a bilinear stretch to RGB from 0 to 1. Throws bad_config if the result cannot work.
Preprocessing make_recipe(const Preprocessing& overrides, const Preprocessing& base,
                          const PictureInput& input);

/// A recipe in one line, for people.
std::string recipe_text(const Preprocessing& recipe);

/// The end of recipe_text(): the order of the channels and the range of values.
std::string values_text(const Preprocessing& recipe);

}  // namespace infer
