#pragma once

#include <vector>

#include "engine/onnx/import.h"

namespace infer {

/// The float weights that every plan reads in the same way, and that are large enough to be worth
/// freeing once they are packed. Each is read by a single layer, whose work can vary only in the
/// batch size.
std::vector<ValueId> weights_of_fixed_layers(const Network& network);

}  // namespace infer
