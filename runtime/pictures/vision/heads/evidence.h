#pragma once

#include "pictures/config/outputs.h"
#include "pictures/vision/heads/output.h"
#include "pictures/vision/heads/ranges.h"
#include "pictures/vision/prepare/preprocess.h"

namespace infer {

/// All that bears on the choice of a head.
struct Evidence {
  std::span<const Output> outputs;  ///< For an input of `size`.
  const ValueRanges& ranges;        ///< Of the graph, with its types for that input.
  const PictureInput& input;
  Preprocessing::Size size;
  const OutputHints& hints;
  int64_t labels;  ///< 0 if there are none.
  const ClassifierOptions& options;
};

}  // namespace infer
