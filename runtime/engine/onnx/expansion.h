#pragma once

#include <functional>
#include <utility>

#include "engine/graph/graph.h"
#include "engine/ops/operator.h"

namespace infer {

/// Appends the nodes that replace `node`, which must be outside the graph. No types are known yet.
class Expansion {
 public:
  Expansion(Graph& graph, Node& node) : graph_(graph), node_(node) {}

 protected:
  ValueId add(std::string op, std::vector<ValueId> inputs, Attributes attributes = {}) {
    const ValueId output = graph_.add_value(node_.name);
    while (inputs.back() == no_value) inputs.pop_back();
    graph_.nodes.push_back(
        {std::move(op), node_.name, std::move(inputs), {output}, std::move(attributes)});
    return output;
  }

  ValueId number(float value) { return graph_.add_constant("", make_tensor<float>({value}, {})); }
  ValueId integers(const Shape& values) { return graph_.add_constant("", make_vector(values)); }

  ValueId cast(ValueId value, DataType to) {
    return add("Cast", {value}, {{"to", static_cast<int64_t>(to)}});
  }

  /// `numbers` as floats, shaped to broadcast along axis `axis` of `data`.
  ValueId along(int64_t axis, ValueId numbers, ValueId data) {
    return add("Align", {cast(numbers, DataType::float32), data}, {{"axis", axis}});
  }

  [[nodiscard]] ValueId needed(std::size_t input) const {
    require(node_.input(input) != no_value, "input {} is missing", input);
    return node_.inputs[input];
  }

  /// Turns the node into an Identity of `result`.
  void finish(ValueId result) {
    if (node_.outputs.size() > 1) refuse("output 1");
    node_ = {"Identity", node_.name, {result}, node_.outputs};
  }

  Graph& graph_;
  Node& node_;
};

/// Calls `rewrite` on each node that has no refusal, in order. The node is outside the graph during
/// the call, so any nodes that `rewrite` appends come just before it.
inline void rewrite_nodes(Graph& graph, const std::function<void(Node&)>& rewrite) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (node.refusal.empty()) node.refusal = refusal_from(node.title(), [&] { rewrite(node); });
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace infer
