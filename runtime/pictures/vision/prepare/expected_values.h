#pragma once

#include <optional>

#include "engine/graph/graph.h"
#include "pictures/vision/prepare/preprocess.h"

namespace infer {

/// The scale, mean, deviation and order of channels that a network's first steps call for, where
/// those steps rescale or normalise the input, or where its int8 quantization spans a usual range.
std::optional<Preprocessing> expected_values(const Graph& graph, const PictureInput& input);

}  // namespace infer
