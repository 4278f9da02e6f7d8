// Helpers that the passes share, for matching nodes and for making new ones.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace infer {

/// The most channels for which a rewrite makes constants that the file did not have.
inline constexpr int64_t max_made_channels = 8192;

/// Null unless `value` is a float32 constant.
const Tensor* float_constant(const Graph& graph, ValueId value);

/// The element of a float32 constant that has only one.
std::optional<float> scalar_constant(const Graph& graph, ValueId value);

/// The element of a constant of any type that has only one.
std::optional<double> number_constant(const Graph& graph, ValueId value);

/// The activation that a node with bound inputs computes, if it computes nothing else.
std::optional<Activation> as_activation(const Graph& graph, const Node& node);

/// The producer of `value` if it is an `op`, or null.
const Node* source_of(const Links& links, ValueId value, std::string_view op);

/// Appends the nodes that replace the node named `name`. The graph's inputs must be bound.
class NodeWriter {
 public:
  NodeWriter(Graph& graph, std::string name) : graph_(graph), name_(std::move(name)) {}

  ValueId integers(const Shape& values) { return graph_.add_constant(name_, make_vector(values)); }
  ValueId scalar(float value) {
    return graph_.add_constant(name_, make_tensor(std::vector{value}, {}));
  }

  /// Returns the new node's output, with its type.
  ValueId add(std::string op, std::vector<ValueId> inputs, Attributes attributes = {});
  ValueId reshape(ValueId data, const Shape& shape) {
    return add("Reshape", {data, integers(shape)}, {{"allowzero", int64_t{1}}});
  }

  /// Makes the last new node write `outputs`, the outputs of the node that is being replaced.
  void finish(std::vector<ValueId> outputs) { graph_.nodes.back().outputs = std::move(outputs); }

 private:
  Graph& graph_;
  std::string name_;
};

}  // namespace infer
