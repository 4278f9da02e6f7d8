// recognise_roundings and settle_roundings.
#include "engine/passes/quantizations.h"

#include <cmath>
#include <utility>

#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

/// Appends nodes that quantise `input` with `from` and dequantise the result with `to`. The nodes
/// work in floats, for which every back end has kernels.
ValueId reinterpret(Graph& graph, const std::string& name, ValueId input, Quantization from,
                    Quantization to) {
  NodeWriter writer(graph, name);
  const ValueId scaled = writer.add("Div", {input, writer.scalar(from.scale)});
  const ValueId levels = graph.add_value(name, graph.type(input));
  graph.nodes.push_back(rounding_node(name, scaled, levels, {1, from.zero}));
  const ValueId shift = writer.scalar(static_cast<float>(from.zero - to.zero));
  return writer.add("Mul", {writer.add("Add", {levels, shift}), writer.scalar(to.scale)});
}

bool is_relu(const Activation& activation) {
  return activation.kind == Activation::Kind::clip && activation.alpha == 0 &&
         activation.beta == HUGE_VALF;
}

/// If every output element of the node is a copy of an input element or is zero, returns the inputs
/// that are copied. Otherwise returns none.
std::vector<ValueId> selected_inputs(const Node& node, const Work& work) {
  if (const auto* moves = std::get_if<Rearrangement>(&work)) {
    std::vector<ValueId> inputs;
    if (moves->fill && moves->fill->values<float>()[0] != 0) return inputs;
    for (const auto& copy : moves->copies) inputs.push_back(node.inputs[copy.input]);
    return inputs;
  }
  const auto* mapping = std::get_if<Mapping>(&work);
  const auto* pool = std::get_if<Pooling>(&work);
  const auto* resampling = std::get_if<Resampling>(&work);
  const bool selects =
      std::holds_alternative<View>(work) || (mapping != nullptr && is_relu(mapping->activation)) ||
      (pool != nullptr && pool->kind == Pooling::Kind::max && always_covers_input(*pool)) ||
      (resampling != nullptr && resampling->y.count * resampling->x.count == 1);
  return selects ? std::vector{node.inputs[0]} : std::vector<ValueId>{};
}

/// Rounds each part of a concatenation instead of the whole, so that each part's producer can fuse
/// the rounding.
void round_parts(Graph& graph, Node& concat, Quantization quantization, const Links& links,
                 std::vector<Node>& added) {
  for (ValueId& part : concat.inputs) {
    Node* source = links.sole_source(part);
    if (source != nullptr && source->op == "Concat") {
      round_parts(graph, *source, quantization, links, added);
      continue;
    }
    const ValueId rounded = graph.add_value(graph.values[part].name, graph.type(part));
    added.push_back(
        rounding_node(concat.name, std::exchange(part, rounded), rounded, quantization));
  }
}

void move_roundings(Graph& graph) {
  Links links(graph);
  std::vector<Node> added;
  for (Node& node : graph.nodes) {
    if (node.op != "FakeQuantize" && node.op != "Transpose") continue;
    Node* source = links.sole_source(node.inputs[0]);
    if (source == nullptr) continue;
    if (const auto quantization = rounding_of(&node); quantization && source->op == "Concat") {
      round_parts(graph, *source, *quantization, links, added);
    } else if (node.op == "Transpose" && rounding_of(source)) {
      // No kernel transposes bytes, so transpose first and round afterwards.
      graph.values[node.inputs[0]].type = graph.type(node.outputs[0]);
      std::swap(node.op, source->op);
      std::swap(node.name, source->name);
      std::swap(node.attributes, source->attributes);
    }
  }
  graph.nodes.insert(graph.nodes.end(), added.begin(), added.end());
  sort_nodes(graph);
}

void remove_idle_roundings(Graph& graph) {
  const std::vector<std::optional<Quantization>> quantizations = known_quantizations(graph);
  for (Node& node : graph.nodes) {
    if (const auto quantization = rounding_of(&node);
        quantization && quantizations[node.inputs[0]] == quantization) {
      node = {"Identity", node.name, node.inputs, node.outputs};
    }
  }
  remove_identities(graph);
}

}  // namespace

std::optional<Quantization> quantization_of(const Graph& graph, const Node& node,
                                            DataType element) {
  const auto scale = scalar_constant(graph, node.input(1));
  const auto zero = node.input(2) != no_value ? number_constant(graph, node.input(2)) : 0;
  if (element_size(element) != 1 || !scale || !std::isnormal(*scale) || *scale < 0 || !zero) {
    return std::nullopt;
  }
  return Quantization{*scale, static_cast<int>(*zero) + (element == DataType::int8 ? 128 : 0)};
}

Node rounding_node(std::string name, ValueId input, ValueId output, Quantization quantization) {
  return {"FakeQuantize",
          std::move(name),
          {input},
          {output},
          {{"scale", quantization.scale}, {"zero", int64_t{quantization.zero}}}};
}

std::optional<Quantization> rounding_of(const Node* node) {
  if (node == nullptr || node->op != "FakeQuantize") return std::nullopt;
  return Quantization{node->attribute("scale", 1.0F),
                      static_cast<int>(node->attribute<int64_t>("zero", 0))};
}

std::vector<std::optional<Quantization>> known_quantizations(const Graph& graph) {
  std::vector<std::optional<Quantization>> quantizations(graph.values.size());
  for (const Node& node : graph.nodes) {
    std::optional<Quantization> quantization = rounding_of(&node);
    if (node.sum_quantization && node.input(residual_input) == no_value &&
        is_relu(node.activation)) {
      quantization = node.sum_quantization;
    } else if (!quantization && quantizations[node.inputs[0]]) {
      const std::vector<ValueId> inputs = selected_inputs(node, bind_node(graph, node).work);
      const auto is_alike = [&](ValueId input) {
        return quantizations[input] == quantizations[node.inputs[0]];
      };
      if (!inputs.empty() && std::ranges::all_of(inputs, is_alike))
        quantization = quantizations[node.inputs[0]];
    }
    for (const ValueId output : node.outputs) quantizations[output] = quantization;
  }
  return quantizations;
}

bool has_integer_weights(const Graph& graph, const Node& node) {
  return node.dynamic_run == 0 && node.input(weights_input) != no_value &&
         graph.constant(node.inputs[weights_input]) != nullptr &&
         graph.type(node.inputs[weights_input]).scales;
}

bool always_covers_input(const Pooling& work) {
  const auto covers = [](const Axis& axis) {
    return axis.dilation == 1 && std::max(axis.pad_before, axis.pad_after) < axis.kernel;
  };
  return covers(work.y) && covers(work.x);
}

void recognise_roundings(Graph& graph) {
  std::map<ValueId, std::pair<ValueId, Quantization>> quantized;  // Bytes to their float source.
  std::map<ValueId, ValueId> rounded;  // Bytes to the first value that dequantises them.
  for (Node& node : std::exchange(graph.nodes, {})) {
    const ValueId input = node.inputs[0];
    const ValueId output = node.outputs[0];
    if (node.op == "QuantizeLinear") {
      if (const auto quantization = quantization_of(graph, node, graph.type(output).element))
        quantized[output] = {input, *quantization};
    } else if (const auto quantization =
                   node.op == "DequantizeLinear"
                       ? quantization_of(graph, node, graph.type(input).element)
                       : std::nullopt) {
      const auto source = quantized.find(input);
      if (source == quantized.end()) {
        // These bytes have no QuantizeLinear. The added rounding changes no value, but records
        // their scale and zero point.
        node.outputs = {graph.add_value(node.name, graph.type(output))};
        graph.nodes.push_back(node);
        node = rounding_node(node.name, node.outputs[0], output, *quantization);
      } else if (const auto [floats, written] = source->second; written != *quantization) {
        node =
            rounding_node(node.name, reinterpret(graph, node.name, floats, written, *quantization),
                          output, *quantization);
      } else if (const auto [first, is_new] = rounded.emplace(input, output); is_new) {
        node = rounding_node(node.name, floats, output, *quantization);
      } else {
        node = {"Identity", node.name, {first->second}, {output}};
      }
    }
    graph.nodes.push_back(std::move(node));
  }
  remove_identities(graph);
}

void settle_roundings(Graph& graph) {
  if (std::ranges::none_of(graph.nodes,
                           [](const Node& node) { return node.op == "FakeQuantize"; })) {
    return;
  }
  remove_idle_roundings(graph);
  move_roundings(graph);
  remove_idle_roundings(graph);
}

}  // namespace infer
