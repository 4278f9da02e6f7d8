// fold_batch_norm and expand_batch_norm.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "engine/ops/axes.h"
#include "engine/ops/operator.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"
#include "engine/passes/quantizations.h"

namespace infer {
namespace {

/// `x * scale + shift`, with one of each for every channel.
struct Affine {
  std::vector<double> scale;
  std::vector<double> shift;
};

/// A convolution or matrix product whose weights and bias are constant.
struct Layer {
  Node* node;
  int64_t channels;
  int64_t weight_axis;    ///< The axis of the weights that runs over output channels.
  int64_t least_rank;     ///< Of the output.
  int64_t trailing_axes;  ///< The output's axes after its channels.
};

std::optional<Layer> as_layer(const Graph& graph, Node* node) {
  if (!node->refusal.empty() || node->outputs.size() != 1) return std::nullopt;
  const Tensor* weights = has_integer_weights(graph, *node)
                              ? graph.constant(node->inputs[weights_input])
                              : float_constant(graph, node->input(weights_input));
  if (weights == nullptr || weights->bytes().empty()) return std::nullopt;
  const Shape& shape = weights->shape();
  const int64_t rank = std::ssize(shape);

  std::optional<Layer> layer;
  if (node->op == "Conv" && rank >= 3) layer = {node, shape[0], 0, rank, rank - 2};
  if (node->op == "ConvTranspose" && rank >= 3 && node->attribute<int64_t>("group", 1) == 1) {
    layer = {node, shape[1], 1, rank, rank - 2};
  }
  if (node->op == "MatMul" && rank == 2) layer = {node, shape[1], 1, 1, 0};
  if (node->op == "Gemm" && rank == 2 && node->attribute("beta", 1.0F) == 1) {
    const int64_t axis = node->flag("transB") ? 0 : 1;
    layer = {node, shape[axis], axis, 2, 0};
  }
  if (layer && node->input(bias_input) != no_value) {
    const Tensor* bias = float_constant(graph, node->input(bias_input));
    if (bias == nullptr || bias->shape() != Shape{layer->channels}) return std::nullopt;
  }
  return layer;
}

std::optional<Affine> batch_norm_affine(const Graph& graph, const Node& node, int64_t channels) {
  std::vector<std::span<const float>> statistics;
  for (std::size_t input = 1; input <= 4; ++input) {
    const Tensor* tensor = float_constant(graph, node.input(input));
    if (tensor == nullptr || tensor->shape() != Shape{channels}) return std::nullopt;
    statistics.push_back(tensor->values<float>());
  }
  const double epsilon = node.attribute("epsilon", 1e-5F);
  Affine affine;
  for (int64_t c = 0; c < channels; ++c) {
    affine.scale.push_back(statistics[0][c] / std::sqrt(statistics[3][c] + epsilon));
    affine.shift.push_back(statistics[1][c] - statistics[2][c] * affine.scale.back());
  }
  return affine;
}

/// `operand` as one number for each channel, if it varies only along the layer's output channels.
std::optional<std::vector<double>> per_channel(const Tensor* operand, const Layer& layer) {
  if (operand == nullptr || std::ssize(operand->shape()) > layer.least_rank) return std::nullopt;
  const std::span<const float> values = operand->values<float>();
  if (values.size() == 1) return std::vector<double>(layer.channels, values[0]);
  const int64_t axis = std::ssize(operand->shape()) - 1 - layer.trailing_axes;
  if (axis < 0 || operand->shape()[axis] != layer.channels ||
      std::ssize(values) != layer.channels) {
    return std::nullopt;
  }
  return std::vector<double>(values.begin(), values.end());
}

/// The per-channel affine map, if any, that `node` applies to the layer's output, which is the
/// node's input number `side`.
std::optional<Affine> affine_after(const Graph& graph, const Node& node, std::size_t side,
                                   const Layer& layer) {
  // A MatMul's output has an unknown rank, so a batch norm's axis 1 may not be its channels.
  if (node.op == "BatchNormalization" && side == 0 && layer.node->op != "MatMul") {
    return batch_norm_affine(graph, node, layer.channels);
  }
  if (node.op != "Add" && node.op != "Mul") return std::nullopt;
  const auto operand = per_channel(float_constant(graph, node.input(1 - side)), layer);
  if (!operand) return std::nullopt;
  return node.op == "Add" ? Affine{std::vector<double>(layer.channels, 1), *operand}
                          : Affine{*operand, std::vector<double>(layer.channels, 0)};
}

void scale_weights(Graph& graph, Links& links, const Layer& layer, const Affine& affine) {
  const ValueId old = layer.node->inputs[weights_input];
  if (auto& scales = graph.values[old].type.value().scales) {  // Integer weights are never shared.
    std::ranges::transform(scales->values, affine.scale, scales->values.begin(),
                           [](float own, double scale) { return static_cast<float>(own * scale); });
    return;
  }
  const Shape shape = graph.shape(old);
  const int64_t run = count_between(shape, layer.weight_axis + 1, std::ssize(shape));
  // The last reader takes the weights out of the graph, so that it can scale them in place.
  std::optional<Tensor>& source = graph.values[old].constant;
  Tensor weights = unshared(--links.reads[old] == 0 ? *std::exchange(source, {}) : *source);
  const std::span<float> values = weights.mutable_values<float>();
  for (int64_t start = 0; start < std::ssize(values); start += run) {
    const double scale = affine.scale[start / run % layer.channels];
    for (float& value : values.subspan(start, run)) value = static_cast<float>(value * scale);
  }
  layer.node->inputs[weights_input] = graph.add_constant(graph.values[old].name, weights);
  links.reads.resize(graph.values.size(), 1);
  links.producer.resize(graph.values.size());
}

void absorb(Graph& graph, Links& links, const Layer& layer, const Affine& affine) {
  if (std::ranges::count(affine.scale, 1.0) != layer.channels) {
    scale_weights(graph, links, layer, affine);
  }
  const Tensor* old = graph.constant(layer.node->input(bias_input));
  std::vector<float> bias(layer.channels);
  for (int64_t c = 0; c < layer.channels; ++c) {
    const double before = old != nullptr ? old->values<float>()[c] : 0;
    bias[c] = static_cast<float>(before * affine.scale[c] + affine.shift[c]);
  }
  layer.node->set_input(bias_input, graph.add_constant("bias", make_vector(bias)));
}

}  // namespace

void fold_batch_norm(Graph& graph) {
  Links links(graph);
  std::size_t budget = graph.limits.folding_bytes;  // For copies of weights that layers share.
  for (Node& node : graph.nodes) {
    for (std::size_t side = 0; side < 2 && node.refusal.empty() && node.outputs.size() == 1;
         ++side) {
      Node* source = links.sole_source(node.input(side));
      if (source == nullptr) continue;
      std::optional<Layer> layer;
      std::optional<Affine> affine;
      // refusal_from() is here only to name the node in an error about an attribute's type.
      refusal_from(source->title(), [&] { layer = as_layer(graph, source); });
      if (!layer) continue;
      refusal_from(node.title(), [&] { affine = affine_after(graph, node, side, *layer); });
      const ValueId weights = source->inputs[weights_input];
      const std::size_t copied = links.reads[weights] > 1 ? graph.type(weights).bytes() : 0;
      if (!affine || copied > budget) continue;
      budget -= copied;
      absorb(graph, links, *layer, *affine);
      links.take_over(*layer->node, node);
    }
  }
  prune(graph);
}

void expand_batch_norm(Graph& graph) {
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    const auto affine = node.op == "BatchNormalization"
                            ? batch_norm_affine(graph, node, graph.shape(node.inputs[0])[1])
                            : std::nullopt;
    if (!affine) {
      nodes.push_back(std::move(node));
      continue;
    }
    const TensorType type = graph.type(node.inputs[0]);
    Shape shape(type.shape.size(), 1);
    shape[1] = type.shape[1];
    const auto constant = [&](const std::vector<double>& values) {
      return graph.add_constant(
          node.name, make_tensor(std::vector<float>(values.begin(), values.end()), shape));
    };
    const ValueId scaled = graph.add_value(node.name, type);
    nodes.push_back({"Mul", node.name, {node.inputs[0], constant(affine->scale)}, {scaled}});
    nodes.push_back({"Add", node.name, {scaled, constant(affine->shift)}, node.outputs});
  }
  graph.nodes = std::move(nodes);
  prune(graph);
}

}  // namespace infer
