#pragma once

#include <filesystem>

#include "engine/onnx/import.h"

namespace infer::quantize {

/// Reads a float model that has one input, with constants, batch norms and padding folded, in
/// operators that any runtime knows at the resulting `opset`.
///
/// Every value gets the type that it has for an input of `shape`. The network takes other shapes as
/// before, unless its very nodes depend on them, as an If's do: then its input is fixed at `shape`.
/// Throws if its activations are quantised already.
Network load_portable(const ModelSource& source, const ModelLimits& limits, const Shape& shape);

}  // namespace infer::quantize
