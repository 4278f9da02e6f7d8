#pragma once

#include <string>
#include <string_view>

#include "infer/predictor.h"

namespace infer {

/// The preprocessing of the preset `name`. Throws bad_argument, listing the presets, for an unknown
/// name.
Preprocessing preset(std::string_view name);

/// The settings of non-maximum suppression, which drops the weaker of two overlapping boxes.
struct Suppression {
  float overlap = 1;  ///< The highest intersection over union at which both boxes are kept.
  bool across_classes = false;
  bool slides_inside = false;  ///< A box past the left or top edge moves, and keeps its size.
};

/// The suppression that the preset's original package does, if it differs from the usual.
std::optional<Suppression> preset_suppression(std::string_view name);

/// The presets' names, separated by commas.
std::string preset_names();

/// Clears the preset, channels, scale, mean and deviation: the options that turn a pixel into an
/// input value. Returns whether any was set.
bool drop_values(ClassifierOptions& options);

}  // namespace infer
