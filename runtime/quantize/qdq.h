#pragma once

#include "quantize/weights.h"

namespace infer::quantize {

/// The network with `layers` in ONNX's QDQ form, and the other layers unchanged. `quantizations`
/// must cover every pair that `layers` need.
Network with_integer_layers(Network network, std::span<const IntegerLayer> layers,
                            const Quantizations& quantizations);

}  // namespace infer::quantize
