#include "quantize/pairs.h"

#include <algorithm>
#include <set>

#include "engine/ops/registry.h"

namespace infer::quantize {
namespace {

/// For each value, the nodes that read it, once for each read. Null stands for a graph output.
using Readers = std::vector<std::vector<const Node*>>;

Readers find_readers(const Graph& graph) {
  Readers readers(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId input : read_inputs(node)) {
      if (input != no_value) readers[input].push_back(&node);
    }
  }
  for (const ValueId output : graph.outputs) readers[output].push_back(nullptr);
  return readers;
}

/// The inputs whose elements a node only moves or picks from, and so can take as integers.
std::span<const ValueId> moved_inputs(const Graph& graph, const Node& node) {
  constexpr std::string_view movers[] = {"Flatten", "MaxPool", "Reshape",   "Slice",
                                         "Split",   "Squeeze", "Transpose", "Unsqueeze"};
  const auto is_constant = [&](ValueId input) { return graph.constant(input) != nullptr; };
  if (node.op == "Concat" && std::ranges::none_of(node.inputs, is_constant)) return node.inputs;
  const bool moves = std::ranges::count(movers, node.op) > 0 || pads_with_zeros(graph, node);
  return std::span(node.inputs).first(moves ? 1 : 0);
}

class Placer {
 public:
  explicit Placer(const Graph& graph) : graph_(graph), readers_(find_readers(graph)) {}

  Pairs place(std::span<const Layer> layers) {
    for (const Layer& layer : layers) {
      const Node& node = graph_.nodes[layer.node];
      pair(node.inputs[0]);
      // A matrix product may end in float, as what follows it usually works in float.
      if (node.op == "Conv") store_result(node.outputs[0]);
    }
    carry_through_movers();
    for (auto& [value, each] : pairs_) each.group = group_of(value);
    return pairs_;
  }

 private:
  Pair& pair(ValueId value) {
    return pairs_.try_emplace(value, Pair{.group = value}).first->second;
  }

  [[nodiscard]] ValueId group_of(ValueId value) const {
    while (pairs_.at(value).group != value) value = pairs_.at(value).group;
    return value;
  }

  /// The output of the activation after `start`, which may be one node or many. That is the last
  /// value that is an element-wise function of `start` alone, and that no reader bypasses.
  [[nodiscard]] ValueId activated(ValueId start) const {
    std::set<ValueId> inside{start};
    const auto is_known = [&](ValueId input) {
      return input == no_value || inside.contains(input) || graph_.constant(input) != nullptr;
    };
    std::multiset<const Node*> waiting(readers_[start].begin(), readers_[start].end());
    ValueId end = start;
    while (!waiting.empty() && !waiting.contains(nullptr)) {
      const Node* next = *waiting.begin();  // The earliest, as the nodes lie in order.
      const ValueId output = next->outputs[0];
      if (!is_elementwise(*next) || !std::ranges::all_of(next->inputs, is_known) ||
          graph_.type(output) != graph_.type(start)) {
        break;
      }
      waiting.erase(next);
      if (waiting.empty()) end = output;
      inside.insert(output);
      waiting.insert(readers_[output].begin(), readers_[output].end());
    }
    return end;
  }

  /// Adds a pair after a convolution's activation, and another after any residual sum that follows.
  /// Without the first pair, ONNX Runtime would run the convolution in float.
  void store_result(ValueId output) {
    const ValueId result = activated(output);
    pair(result).is_stored = true;
    const Node* sum = readers_[result].size() == 1 ? readers_[result][0] : nullptr;
    if (sum != nullptr && sum->op == "Add" &&
        graph_.type(sum->inputs[0]) == graph_.type(sum->inputs[1])) {
      pair(activated(sum->outputs[0])).is_stored = true;
    }
  }

  /// Keeps a tensor quantised, with the same scale and zero point, through the nodes that only move
  /// its elements on the way to an integer layer.
  void carry_through_movers() {
    std::vector<bool> wanted(graph_.values.size());
    for (const auto& [value, each] : pairs_) wanted[value] = true;
    const auto is_wanted = [&](const Node& node) {
      return std::ranges::any_of(node.outputs, [&](ValueId output) { return wanted[output]; });
    };
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (!is_wanted(*node)) continue;
      for (const ValueId input : moved_inputs(graph_, *node)) wanted[input] = true;
    }
    const auto is_stored = [&](ValueId value) {
      return pairs_.contains(value) && pairs_.at(value).is_stored;
    };
    for (const Node& node : graph_.nodes) {
      const std::span<const ValueId> inputs = moved_inputs(graph_, node);
      const auto stored = std::ranges::find_if(inputs, is_stored);
      const bool joins_integers = node.op == "Concat" && std::ranges::all_of(inputs, is_stored);
      if (stored == inputs.end() || !(is_wanted(node) || joins_integers)) continue;
      const ValueId group = group_of(*stored);
      for (const std::span<const ValueId> values : {inputs, std::span(node.outputs)}) {
        for (const ValueId value : values) {
          pair(value).is_stored = true;
          pair(group_of(value)).group = group;
        }
      }
    }
  }

  const Graph& graph_;
  const Readers readers_;
  Pairs pairs_;
};

}  // namespace

Pairs place_pairs(const Graph& graph, std::span<const Layer> layers) {
  return Placer(graph).place(layers);
}

}  // namespace infer::quantize
