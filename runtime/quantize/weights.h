// A layer's constants as integers.
#pragma once

#include "quantize/observe.h"

namespace infer::quantize {

struct IntegerLayer {
  Layer layer;
  Tensor weights;             ///< int8, in the shape of the float ones, with zero point 0.
  std::vector<float> scales;  ///< One for each output channel, as is the bias.
  /// Corrected for the mean error that rounding the weights adds to each output. It fits an int32
  /// when divided by the scales of the input and of the weights.
  std::vector<float> bias;
};

/// `input` describes the channels of the layer's input, and `quantization` is that input's scale
/// and zero point.
IntegerLayer quantize_weights(const Graph& graph, const Layer& layer,
                              std::span<const Channel> input, Quantization quantization);

}  // namespace infer::quantize
