#pragma once

#include <span>

#include "ops/operator.h"

namespace infer {

std::span<const Operator> operators();

/// Throws unsupported_model for what can be seen without shapes: an unknown operator, input,
/// attribute or form.
void check(const Graph& graph, const Node& node);

/// Binds a node whose inputs all have types. Throws if it is invalid or unsupported.
Binding bind_node(const Graph& graph, const Node& node);

}  // namespace infer
