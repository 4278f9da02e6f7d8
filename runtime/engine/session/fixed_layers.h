#pragma once

#include <vector>

#include "engine/onnx/import.h"

namespace infer {

/// The float weights that every plan reads in the same way, and that are large enough to be worth
/// freeing: each is read by one layer alone, in whose work only the batch can change.
std::vector<ValueId> weights_of_fixed_layers(const Network& network);

}  // namespace infer
