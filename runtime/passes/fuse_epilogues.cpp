#include "ops/registry.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace infer {
namespace {

using Kind = Activation::Kind;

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
