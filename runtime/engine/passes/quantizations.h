// What the rewrites of quantised graphs share. Until use_integers(), every activation is a float,
// and a FakeQuantize node stands for each QuantizeLinear with the DequantizeLinear after it.
#pragma once

#include <optional>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/ops/work.h"

namespace infer {

/// That of a QuantizeLinear or a DequantizeLinear whose bytes are `element`s, if the whole tensor
/// has just one.
std::optional<Quantization> quantization_of(const Graph& graph, const Node& node, DataType element);

Node rounding_node(std::string name, ValueId input, ValueId output, Quantization quantization);

/// The quantization of a FakeQuantize node. Nothing for any other node, or for null.
std::optional<Quantization> rounding_of(const Node* node);

/// For each value, the quantization on which all its elements are known to lie, if any.
std::vector<std::optional<Quantization>> known_quantizations(const Graph& graph);

/// Whether this is a Conv, Gemm or MatMul whose weights are integers.
bool has_integer_weights(const Graph& graph, const Node& node);

/// Whether every window of a pool holds some of its input.
bool always_covers_input(const Pooling& work);

}  // namespace infer
