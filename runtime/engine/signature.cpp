#include "engine/signature.h"

#include <algorithm>

#include "ops/registry.h"

namespace infer {

Signature Signature::of(std::span<const Tensor> inputs, std::span<const std::size_t> deciding) {
  Signature signature;
  for (const Tensor& input : inputs) signature.types.push_back(type_of(input));
  for (const std::size_t i : deciding) {
    if (i < inputs.size()) {
      signature.pinned.push_back({i, {inputs[i].bytes().begin(), inputs[i].bytes().end()}});
    }
  }
  return signature;
}

bool Signature::fits(std::span<const Tensor> inputs) const {
  return std::ranges::equal(inputs, types, has_type) &&
         std::ranges::all_of(pinned, [&](const Pinned& each) {
           return std::ranges::equal(each.bytes, inputs[each.input].bytes());
         });
}

Graph Signature::pin(Graph graph) const {
  for (const auto& [input, bytes] : pinned) {
    Tensor tensor(types[input].element, types[input].shape);
    std::ranges::copy(bytes, tensor.mutable_bytes().begin());
    graph.values[graph.inputs[input]].constant = std::move(tensor);
  }
  return graph;
}

std::vector<std::size_t> deciding_inputs(const Graph& graph, std::span<const TensorInfo> inputs) {
  std::vector<bool> decides(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!node->refusal.empty()) continue;
    const bool is_needed =
        std::ranges::any_of(node->outputs, [&](ValueId v) { return decides[v]; });
    for (const ValueId input : is_needed ? read_inputs(*node) : constant_inputs(*node)) {
      if (input != no_value) decides[input] = true;
    }
  }
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (decides[graph.inputs[i]] && inputs[i].shape.size() <= 1) positions.push_back(i);
  }
  return positions;
}

}  // namespace infer
