#pragma once

#include <filesystem>

#include "engine/onnx/import.h"

namespace infer::quantize {

/// Reads a float model that has one input, and folds its constants, batch norms and padding. The
/// result uses only standard operators of its `opset`.
///
/// Every value gets the type that it has for an input of `shape`. The network still accepts other
/// shapes, unless it has an If, whose branch depends on the shape: then its input is fixed at
/// `shape`. Throws if the activations are quantised already.
Network load_portable(const ModelSource& source, const ModelLimits& limits, const Shape& shape);

}  // namespace infer::quantize
