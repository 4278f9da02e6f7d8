#include "engine/session/signature.h"

#include <algorithm>

#include "engine/ops/registry.h"

namespace infer {
namespace {

void start_from_bytes(Graph& graph, const Levels& levels) {
  const ValueId original = graph.inputs[0];
  const std::string name = graph.values[original].name;
  graph.values[original].type.reset();
  std::vector<Node> nodes;
  ValueId last = graph.inputs[0] = graph.add_value(name);
  const auto add = [&](const char* op, std::vector<ValueId> operands, Attributes attributes = {}) {
    operands.insert(operands.begin(), last);
    last = graph.add_value(name);
    nodes.push_back({op, name, std::move(operands), {last}, std::move(attributes)});
  };
  add("Cast", {}, {{"to", static_cast<int64_t>(DataType::float32)}});
  add("Mul", {graph.add_constant(name, make_vector(levels.scales))});
  add("Add", {graph.add_constant(name, make_vector(levels.shifts))});
  if (!levels.channels_last) add("Transpose", {}, {{"perm", Shape{0, 3, 1, 2}}});
  nodes.back().outputs = {original};
  graph.nodes.insert(graph.nodes.begin(), nodes.begin(), nodes.end());
}

/// The values that no pinning could make constants of a plan.
std::vector<bool> values_from_data(const Graph& graph, std::span<const TensorInfo> inputs) {
  std::vector<bool> is_data(graph.values.size());
  std::vector<bool> is_in_tail(graph.values.size());
  const auto any = [](std::span<const ValueId> values, const std::vector<bool>& flags) {
    return std::ranges::any_of(values, [&](ValueId v) { return v != no_value && flags[v]; });
  };
  for (std::size_t i = 0; i < inputs.size(); ++i)
    is_data[graph.inputs[i]] = inputs[i].shape.size() > 1;
  for (const Node& node : graph.nodes) {
    if (!node.refusal.empty()) continue;
    const bool waits =
        any(node.inputs, is_in_tail) || (!node.body && any(constant_inputs(node), is_data));
    for (const ValueId output : node.outputs) {
      is_in_tail[output] = waits;
      is_data[output] = waits || any(read_inputs(node), is_data);
    }
  }
  return is_data;
}

}  // namespace

Signature Signature::of(std::span<const Tensor> inputs, std::span<const std::size_t> deciding) {
  Signature signature{types_of(inputs)};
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
  if (levels) start_from_bytes(graph, *levels);
  return graph;
}

std::vector<std::size_t> deciding_inputs(const Graph& graph, std::span<const TensorInfo> inputs) {
  const std::vector<bool> is_data = values_from_data(graph, inputs);
  std::vector<bool> decides(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!node->refusal.empty() || has_shape_from_data(*node)) continue;
    const bool is_needed =
        std::ranges::any_of(node->outputs, [&](ValueId v) { return decides[v]; });
    for (const ValueId input : is_needed ? read_inputs(*node) : constant_inputs(*node)) {
      if (input != no_value && !is_data[input]) decides[input] = true;
    }
  }
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (decides[graph.inputs[i]]) positions.push_back(i);
  }
  return positions;
}

}  // namespace infer
