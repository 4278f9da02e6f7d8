#include "engine/ops/families.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"
#include "engine/passes/quantizations.h"

namespace infer {
namespace {

using Kind = Activation::Kind;

/// A convolution with a single reader, and the quantisation to which its output is rounded, if any.
struct Sums {
  Node* conv = nullptr;
  std::optional<Quantization> quantization{};
};

/// The convolution that computes `value`, perhaps through a rounding. A rounding counts only after
/// integer weights, since only the integer kernels can round their sums in the middle of a step.
Sums sums_behind(const Graph& graph, const Links& links, ValueId value) {
  Node* source = links.sole_source(value);
  const std::optional<Quantization> quantization = rounding_of(source);
  if (quantization) source = links.sole_source(source->inputs[0]);
  if (source == nullptr || source->op != "Conv" || source->input(residual_input) != no_value ||
      (quantization && (source->sum_quantization || !has_integer_weights(graph, *source)))) {
    return {};
  }
  return {source, quantization};
}

void fuse_residual(const Graph& graph, const Links& links, Node& add) {
  if (graph.type(add.inputs[0]) != graph.type(add.inputs[1])) return;
  // If both inputs are convolutions, the later one absorbs the Add, so that no lifetime grows.
  Sums best;
  ValueId residual = no_value;
  for (std::size_t side = 0; side < 2; ++side) {
    const Sums sums = sums_behind(graph, links, add.inputs[side]);
    if (sums.conv != nullptr && sums.conv->activation.kind == Kind::none &&
        (best.conv == nullptr || sums.conv > best.conv)) {
      best = sums;
      residual = add.inputs[1 - side];
    }
  }
  Node* conv = best.conv;
  if (conv == nullptr) {
    // Put the later result in input 0, where back ends look for a chain of tasks to fuse.
    if (links.producer[add.inputs[1]] > links.producer[add.inputs[0]]) {
      std::swap(add.inputs[0], add.inputs[1]);
    }
    return;
  }
  if (best.quantization) conv->sum_quantization = best.quantization;
  conv->set_input(residual_input, residual);
  // The convolution moves to the Add's place, where the residual is sure to exist.
  conv->outputs = add.outputs;
  add = *conv;
  conv->outputs.clear();
}

/// Fuses a rounding into the convolution before it, if `reader`, a clip or a second rounding, can
/// then be fused too.
void fuse_rounding(const Graph& graph, Links& links, const Node& reader) {
  const auto [conv, quantization] = sums_behind(graph, links, reader.inputs[0]);
  const auto next = quantization ? as_activation(graph, reader) : std::nullopt;
  if (!next) return;
  Activation& before = conv->activation;
  if (before.kind == Kind::clip && next->kind == Kind::round) {
    // To clip and then round is to round and then clip to rounded bounds.
    const Activation round = as_activation(graph, *links.producer[reader.inputs[0]]).value();
    before = {Kind::clip, ops::activate(round, before.alpha), ops::activate(round, before.beta)};
  } else if (before.kind != Kind::none || (next->kind != Kind::clip && next->kind != Kind::round)) {
    return;
  }
  conv->sum_quantization = quantization;
  links.take_over(*conv, *links.producer[reader.inputs[0]]);
}

/// A batch norm that was left between two roundings is by now a depthwise 1x1 convolution.
void fuse_batch_norm(Graph& graph, Links& links, Node& norm) {
  const auto [conv, quantization] = sums_behind(graph, links, norm.inputs[0]);
  const Tensor* scales = float_constant(graph, norm.input(weights_input));
  const Tensor* shifts = float_constant(graph, norm.input(bias_input));
  if (!quantization || scales == nullptr || shifts == nullptr ||
      conv->activation.kind != Kind::none || conv->input(norm_input) != no_value) {
    return;
  }
  const Work work = bind_node(graph, norm).work;
  const auto* window = std::get_if<Convolution>(&work);
  if (window == nullptr || !is_depthwise(*window) || !is_identity(window->y) ||
      !is_identity(window->x)) {
    return;
  }
  std::vector<float> rows(scales->values<float>().begin(), scales->values<float>().end());
  rows.insert(rows.end(), shifts->values<float>().begin(), shifts->values<float>().end());
  conv->set_input(norm_input,
                  graph.add_constant(norm.name, make_tensor(rows, {2, window->groups})));
  conv->norm_quantization = *quantization;
  links.take_over(*conv, *links.producer[norm.inputs[0]]);
  links.take_over(*conv, norm);
}

void fuse_activation(const Graph& graph, Links& links, Node& node, const Fusions& fusions) {
  Node* source = links.sole_source(node.inputs[0]);
  if (source == nullptr || source->activation.kind != Kind::none) return;
  const auto activation = as_activation(graph, node);
  if (!activation || (activation->kind == Kind::round && fusions.integers)) return;
  const Work work = bind_node(graph, *source).work;
  const bool has_epilogue = std::holds_alternative<Convolution>(work) ||
                            std::holds_alternative<VolumeConvolution>(work) ||
                            std::holds_alternative<DeformedConvolution>(work) ||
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
    } else if (node.op == "Conv") {
      fuse_batch_norm(graph, links, node);
    } else {
      fuse_rounding(graph, links, node);
      fuse_activation(graph, links, node, fusions);
    }
  }
  prune(graph);
}

}  // namespace infer
