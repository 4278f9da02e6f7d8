// Which tensors get a QuantizeLinear and a DequantizeLinear.
#pragma once

#include <map>
#include <span>

#include "quantize/layers.h"

namespace infer::quantize {

struct Pair {
  /// Whether every node reads the tensor through the pair. Otherwise only the integer layers do,
  /// and the other nodes read the original floats.
  bool is_stored = false;
  /// Tensors with the same group share their scale and zero point.
  ValueId group = no_value;
};

using Pairs = std::map<ValueId, Pair>;

/// The pairs that let `layers` run on integers. A subset of the layers needs a subset of the pairs.
Pairs place_pairs(const Graph& graph, std::span<const Layer> layers);

}  // namespace infer::quantize
