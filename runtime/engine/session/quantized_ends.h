// The scale and zero point of a quantised model's input and outputs.
#pragma once

#include <optional>
#include <span>

#include "engine/graph/graph.h"

namespace infer {

/// The quantisation of the DequantizeLinear that reads the first input, if it is per tensor.
std::optional<Quantization> input_quantization(const Graph& graph, DataType element);

/// The quantisation of the QuantizeLinear that writes an output, if it is per tensor.
std::optional<Quantization> output_quantization(const Graph& graph, std::size_t output,
                                                DataType element);

/// Fills `reals` from the elements of an int8 or uint8 tensor, starting at `first`.
void dequantize(const Tensor& tensor, std::size_t first, Quantization quantization,
                std::span<float> reals);

}  // namespace infer
