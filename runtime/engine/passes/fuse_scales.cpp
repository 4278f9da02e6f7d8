// Fuses Mul and Add nodes that have a constant for each channel. Channels are the last axis.
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

/// `x * constants` or `x + constants`.
struct Channelwise {
  ValueId x;
  std::vector<float> constants;
};

std::optional<Channelwise> as_channelwise(const Graph& graph, const Node& node) {
  for (std::size_t side = 0; side < 2 && (node.op == "Mul" || node.op == "Add"); ++side) {
    const ValueId x = node.inputs[side];
    const Tensor* operand = float_constant(graph, node.inputs[1 - side]);
    const TensorType& type = graph.type(x);
    if (operand == nullptr || type != graph.type(node.outputs[0]) || type.shape.empty() ||
        type.count() == 0 || type.shape.back() > max_made_channels) {
      continue;
    }
    const int64_t channels = type.shape.back();
    const std::span<const float> values = operand->values<float>();
    if (values.size() == 1) return Channelwise{x, std::vector(channels, values[0])};
    if (std::ssize(values) == channels && operand->shape().back() == channels) {
      return Channelwise{x, {values.begin(), values.end()}};
    }
  }
  return std::nullopt;
}

/// Whether `node` is a normalisation with a constant scale and bias of `channels` elements.
bool is_normalization(const Graph& graph, const Node& node, int64_t channels) {
  const auto fits = [&](std::size_t input) {
    const Tensor* tensor = float_constant(graph, node.input(input));
    return tensor != nullptr && tensor->shape() == Shape{channels};
  };
  return node.outputs.size() == 1 && fits(1) && (node.input(2) == no_value || fits(2)) &&
         std::holds_alternative<Normalization>(bind_node(graph, node).work);
}

void absorb(Graph& graph, Node& norm, bool multiplies, const std::vector<float>& constants) {
  const auto update = [&](std::size_t input) {
    const Tensor* old = graph.constant(norm.input(input));
    std::vector<float> values = constants;
    for (std::size_t c = 0; c < values.size(); ++c) {
      const float before = old != nullptr ? old->values<float>()[c] : 0;
      values[c] = multiplies ? before * values[c] : before + values[c];
    }
    norm.set_input(input, graph.add_constant(norm.name, make_vector(values)));
  };
  if (multiplies) update(1);
  update(2);
}

/// Replaces a Mul and an Add by a depthwise 1x1 convolution, which does both in one pass. It can
/// also take a residual, and read and write inside concatenations.
void make_convolution(Graph& graph, Node& add, const Channelwise& scale, const Channelwise& shift) {
  const int64_t channels = std::ssize(scale.constants);
  Shape filter(graph.shape(scale.x).size(), 1);
  filter[0] = channels;
  add = {"Conv",
         add.name,
         {scale.x, graph.add_constant(add.name, make_tensor(scale.constants, filter)),
          graph.add_constant(add.name, make_vector(shift.constants))},
         add.outputs,
         {{"group", channels}},
         Layout::channels_last};
}

}  // namespace

void fuse_scales(Graph& graph) {
  constexpr int64_t least_channels = 8;  // Fewer would leave most of a vector empty.
  Links links(graph);
  for (Node& node : graph.nodes) {
    const auto last = as_channelwise(graph, node);
    Node* source = last ? links.sole_source(last->x) : nullptr;
    if (source == nullptr) continue;
    const int64_t channels = std::ssize(last->constants);
    const std::size_t rank = graph.shape(last->x).size();
    if (is_normalization(graph, *source, channels)) {
      absorb(graph, *source, node.op == "Mul", last->constants);
      links.take_over(*source, node);
    } else if (source->op == "Mul" && node.op == "Add" && (rank == 4 || rank == 5) &&
               channels >= least_channels) {
      if (const auto first = as_channelwise(graph, *source)) {
        make_convolution(graph, node, *first, *last);
      }
    }
  }
  prune(graph);
}

}  // namespace infer
