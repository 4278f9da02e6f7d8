// Helpers for the passes on quantised graphs. Until use_integers(), every activation is a float,
// and a FakeQuantize node, or "rounding", stands for each QuantizeLinear and DequantizeLinear pair.
#pragma once

#include <optional>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/ops/work.h"

namespace infer {

/// The scale and zero point of a QuantizeLinear or DequantizeLinear whose bytes have type
/// `element`. Empty unless there is one of each for the whole tensor.
std::optional<Quantization> quantization_of(const Graph& graph, const Node& node, DataType element);

Node rounding_node(std::string name, ValueId input, ValueId output, Quantization quantization);

/// The scale and zero point of a FakeQuantize node. Empty for any other node, or for null.
std::optional<Quantization> rounding_of(const Node* node);

/// For each value, the quantisation that is known to represent all its elements exactly, if any.
std::vector<std::optional<Quantization>> known_quantizations(const Graph& graph);

/// Whether this is a Conv, Gemm or MatMul whose weights are integers.
bool has_integer_weights(const Graph& graph, const Node& node);

/// Whether every window of the pool holds at least one input element, and not only padding.
bool always_covers_input(const Pooling& work);

}  // namespace infer
