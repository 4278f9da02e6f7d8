#pragma once

#include <limits>
#include <span>

#include "engine/ops/operator.h"

namespace infer {

/// A row of the operator table: how to check and bind the nodes of one ONNX operator.
struct Operator {
  struct Inputs {
    std::size_t most;
    /// From this one on they decide shapes or kernels, so the node waits until they are known.
    std::size_t first_constant = std::numeric_limits<std::size_t>::max();
  };

  std::string_view name;
  /// Null for an operator that is rewritten into others before anything is bound.
  Binding (*bind)(const Call&);
  /// The inputs and attributes that a file may give. Any other is refused, so that an attribute
  /// from a newer opset is never ignored, or mistaken for one that the passes add.
  Inputs inputs;
  std::vector<std::string_view> attributes{};
  /// Refuses the unsupported forms that can be recognised without shapes.
  void (*check)(const Graph&, const Node&) = nullptr;
};

/// A row of the table in docs/operators.md.
struct Family {
  std::string_view name;  ///< Empty for infer's internal operators.
  std::string_view limits;
  /// Whether each output element depends on the inputs' elements at its own position alone.
  bool elementwise;
  std::vector<Operator> operators;
};

std::span<const Family> families();

/// Throws unsupported_model for what can be seen without shapes: an unknown operator, input,
/// attribute or form.
void check(const Graph& graph, const Node& node);

/// Binds a node whose inputs all have types. Throws if it is invalid or unsupported.
Binding bind_node(const Graph& graph, const Node& node);

// The functions below need a node that has no refusal.

/// The inputs whose elements must be known before the node can be bound.
std::span<const ValueId> constant_inputs(const Node& node);

/// The inputs whose elements the node reads, and not only their types.
std::span<const ValueId> read_inputs(const Node& node);

/// Whether those that must be known are the data itself, and not a few sizes or axes.
bool has_shape_from_data(const Node& node);

/// Whether the node gives the same in any order of axes, so long as its read inputs share it.
bool is_elementwise(const Node& node);

}  // namespace infer
