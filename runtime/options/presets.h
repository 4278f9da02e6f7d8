#pragma once

#include <string>
#include <string_view>

#include "infer/predictor.h"

namespace infer {

/// A usual pipeline by its name. Throws bad_argument, with the names that there are.
Preprocessing preset(std::string_view name);

/// Which of two boxes that overlap are both kept.
struct Suppression {
  float overlap = 1;  ///< The most intersection over union.
  bool across_classes = false;
  bool slides_inside = false;  ///< A box past the left or top edge moves, and keeps its size.
};

/// What a preset's own package does, if it has its own way.
std::optional<Suppression> preset_suppression(std::string_view name);

/// With commas between them.
std::string preset_names();

/// Takes out the preset, and all else that says how a pixel becomes a value. Returns whether there
/// was any.
bool drop_values(ClassifierOptions& options);

}  // namespace infer
