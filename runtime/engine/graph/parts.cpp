#include "engine/graph/parts.h"

#include <unordered_map>

namespace infer {

GraphPart extract_part(const Graph& whole, std::vector<Node> nodes, std::vector<ValueId> outputs,
                       std::vector<ValueId> first_inputs) {
  GraphPart part{{}, std::move(first_inputs), std::move(outputs)};
  Graph& graph = part.graph;
  graph.limits = whole.limits;
  std::unordered_map<ValueId, ValueId> renumbered{{no_value, no_value}};
  const auto define = [&](ValueId value) {
    graph.values.push_back(whole.values[value]);
    return renumbered[value] = graph.values.size() - 1;
  };
  const auto read = [&](ValueId value) {
    if (const auto known = renumbered.find(value); known != renumbered.end()) return known->second;
    if (whole.constant(value) != nullptr) return define(value);
    part.inputs.push_back(value);
    return graph.inputs.emplace_back(define(value));
  };

  for (const ValueId input : part.inputs) graph.inputs.push_back(define(input));
  for (Node& node : nodes) {
    for (ValueId& output : node.outputs) output = define(output);
  }
  for (Node& node : nodes) {
    for (ValueId& input : node.inputs) input = read(input);
  }
  for (const ValueId output : part.outputs) graph.outputs.push_back(read(output));
  graph.nodes = std::move(nodes);
  return part;
}

std::vector<GraphPart> partition(const Graph& whole, std::span<const std::size_t> part_of,
                                 std::size_t count) {
  std::vector<std::vector<Node>> nodes(count);
  std::vector<std::vector<ValueId>> outputs(count);
  std::vector<std::size_t> keeper(whole.values.size(), count);  // Until the value is an output.
  const auto read = [&](ValueId value, std::size_t reader) {
    if (value == no_value || keeper[value] >= count || keeper[value] == reader) return;
    outputs[keeper[value]].push_back(value);
    keeper[value] = count;
  };
  for (std::size_t i = 0; i < whole.nodes.size(); ++i) {
    const Node& node = whole.nodes[i];
    for (const ValueId input : node.inputs) read(input, part_of[i]);
    for (const ValueId output : node.outputs) keeper[output] = part_of[i];
    if (part_of[i] < count) nodes[part_of[i]].push_back(node);
  }
  for (const ValueId output : whole.outputs) read(output, count);

  std::vector<GraphPart> parts;
  parts.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    parts.push_back(extract_part(whole, std::move(nodes[i]), std::move(outputs[i])));
  }
  return parts;
}

}  // namespace infer
