#include <algorithm>

#include "base/slab.h"
#include "ops/registry.h"
#include "passes/passes.h"

namespace infer {
namespace {

std::vector<Tensor> fold(const Graph& graph, const Node& node, const Binding& binding, Slab& slab) {
  if (std::holds_alternative<View>(binding.work)) {
    return {reshaped(*graph.constant(node.inputs[0]), binding.outputs[0].shape)};
  }
  std::vector<const void*> inputs;
  for (const ValueId input : node.inputs) {
    const Tensor* constant = graph.constant(input);
    inputs.push_back(constant != nullptr ? constant->bytes().data() : nullptr);
  }
  std::vector<Tensor> results;
  std::vector<void*> outputs;
  for (const TensorType& type : binding.outputs) {
    const auto [bytes, owner] = slab.allocate(type.bytes());
    results.emplace_back(type.element, type.shape, bytes, owner);
    outputs.push_back(bytes.data());
  }
  binding.evaluate({inputs, outputs});
  return results;
}

}  // namespace

void fold_constants(Graph& graph) {
  Links links(graph);
  Slab slab;
  const auto typed = [&](ValueId value) { return value == no_value || graph.values[value].type; };
  const auto known = [&](ValueId value) {
    return value == no_value || graph.constant(value) != nullptr;
  };

  for (Node& node : graph.nodes) {
    if (!node.refusal.empty() || !std::ranges::all_of(node.inputs, typed)) continue;
    node.refusal = refusal_from(node.title(), [&] {
      const Binding binding = bind_node(graph, node);
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        graph.values[node.outputs[i]].type = binding.outputs[i];
      }
      if (node.op != "Shape" && !std::ranges::all_of(node.inputs, known)) return;

      const std::vector<Tensor> results = fold(graph, node, binding, slab);
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        graph.values[node.outputs[i]].constant = results[i];
      }
      node.outputs.clear();
      // Freed at once, so that a model's weights are never all in memory twice.
      for (const ValueId input : node.inputs) {
        if (input != no_value && --links.reads[input] == 0) graph.values[input].constant.reset();
      }
    });
  }
  prune(graph);
}

}  // namespace infer
