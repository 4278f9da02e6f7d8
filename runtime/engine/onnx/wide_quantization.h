// Quantisation to 16-bit integers or to float8. infer has no such types, but a float holds every
// level exactly.
#pragma once

#include <unordered_map>

#include "engine/graph/graph.h"

namespace infer {

/// The values that the file types as int16, uint16 or a float8, each with ONNX's number for that
/// type.
using WideValues = std::unordered_map<ValueId, int64_t>;

/// Turns each QuantizeLinear to 16 bits, and each DequantizeLinear of its levels, into float
/// arithmetic. Constants have been read as int32, and keep their DequantizeLinear. Those for float8
/// become QuantizeToFloat8 and DequantizeFloat8.
void expand_wide_quantization(Graph& graph, WideValues wide);

}  // namespace infer
