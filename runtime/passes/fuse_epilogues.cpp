#include <optional>

#include "ops/registry.h"
#include "passes/passes.h"

namespace infer {
namespace {

using Kind = Activation::Kind;

std::optional<Activation> as_activation(const Graph& graph, const Node& node) {
  const Work work = bind_node(graph, node).work;
  const auto* mapping = std::get_if<Mapping>(&work);
  return mapping != nullptr ? std::optional(mapping->activation) : std::nullopt;
}

/// x * sigmoid(x) and x * hard_sigmoid(x) each become one node.
void recognise_swish(Graph& graph) {
  const Links links(graph);
  for (Node& node : graph.nodes) {
    for (std::size_t side = 0; side < 2 && node.op == "Mul"; ++side) {
      const ValueId x = node.inputs[side];
      const Node* gate = links.sole_source(node.inputs[1 - side]);
      if (gate == nullptr || gate->inputs[0] != x) continue;
      const Activation activation = as_activation(graph, *gate).value_or(Activation{});
      if (activation.kind == Kind::sigmoid) node = {"Swish", node.name, {x}, node.outputs};
      if (activation.kind == Kind::hard_sigmoid) {
        node = {"HardSwish",
                node.name,
                {x},
                node.outputs,
                {{"alpha", activation.alpha}, {"beta", activation.beta}}};
      }
    }
  }
  prune(graph);
}

void fuse_residual(const Graph& graph, const Links& links, Node& add) {
  if (graph.type(add.inputs[0]) != graph.type(add.inputs[1])) return;
  // Of two convolutions, the later one takes the sum, so that neither output waits longer.
  Node* conv = nullptr;
  ValueId residual = no_value;
  for (std::size_t side = 0; side < 2; ++side) {
    Node* source = links.sole_source(add.inputs[side]);
    if (source != nullptr && source->op == "Conv" && source->activation.kind == Kind::none &&
        source->input(residual_input) == no_value && (conv == nullptr || source > conv)) {
      conv = source;
      residual = add.inputs[1 - side];
    }
  }
  if (conv == nullptr) return;
  conv->set_input(residual_input, residual);
  // The convolution moves to the Add's place, where the residual is sure to exist.
  conv->outputs = add.outputs;
  add = *conv;
  conv->outputs.clear();
}

void fuse_activation(const Graph& graph, Links& links, Node& node, const Fusions& fusions) {
  Node* source = links.sole_source(node.inputs[0]);
  if (source == nullptr || source->activation.kind != Kind::none) return;
  const auto activation = as_activation(graph, node);
  if (!activation) return;
  const Work work = bind_node(graph, *source).work;
  const bool has_epilogue = std::holds_alternative<Convolution>(work) ||
                            std::holds_alternative<MatrixProduct>(work) ||
                            std::holds_alternative<Arithmetic>(work);
  if (has_epilogue && fusions.activation(work, *activation)) {
    source->activation = *activation;
    links.take_over(*source, node);
  }
}

}  // namespace

void fuse_epilogues(Graph& graph, const Fusions& fusions) {
  recognise_swish(graph);
  Links links(graph);
  for (Node& node : graph.nodes) {
    if (node.op == "Add") {
      fuse_residual(graph, links, node);
    } else {
      fuse_activation(graph, links, node, fusions);
    }
  }
  prune(graph);
}

}  // namespace infer
