#pragma once

#include "quantize/weights.h"

namespace infer::quantize {

/// The network with `layers` in ONNX's QDQ form, and all others as they were. `quantizations`
/// covers the pairs that those need.
Network with_integer_layers(Network network, std::span<const IntegerLayer> layers,
                            const Quantizations& quantizations);

}  // namespace infer::quantize
