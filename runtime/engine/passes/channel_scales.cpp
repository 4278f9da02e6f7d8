// Turns per-channel quantisation into per-tensor quantisation. Each channel is multiplied by
// `largest scale / its own scale`, the tensor is rounded at the largest scale, and the channel is
// divided again. The layers before and after can absorb both factors.
#include <cmath>
#include <utility>

#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"
#include "engine/passes/quantizations.h"

namespace infer {
namespace {

/// Per-channel quantisation along axis 1, with one zero point for all channels.
struct ChannelScales {
  std::vector<float> scales;
  DataType element;
  int zero;  ///< As in a Quantization.

  bool operator==(const ChannelScales&) const = default;
};

std::optional<ChannelScales> quantizations_of(const Graph& graph, const Node& node) {
  const Tensor* scales = float_constant(graph, node.input(1));
  if (!node.refusal.empty() || node.outputs.size() != 1 || scales == nullptr ||
      scales->shape().size() != 1 || scales->shape()[0] < 2 ||
      node.attribute<int64_t>("axis", 1) != 1) {
    return std::nullopt;
  }
  const Tensor* zeros = graph.constant(node.input(2));
  if (zeros == nullptr || zeros->shape() != scales->shape() ||
      (zeros->type() != DataType::int8 && zeros->type() != DataType::uint8)) {
    return std::nullopt;
  }
  const std::span<const float> values = scales->values<float>();
  const std::byte zero = zeros->bytes()[0];
  // Outside this range, the ratio of two scales may overflow or underflow a float.
  if (!std::ranges::all_of(values,
                           [](float scale) { return scale > 0x1p-40F && scale < 0x1p40F; }) ||
      std::ranges::count(zeros->bytes(), zero) != std::ssize(values)) {
    return std::nullopt;
  }
  const int flip = zeros->type() == DataType::int8 ? 128 : 0;
  return ChannelScales{
      {values.begin(), values.end()}, zeros->type(), static_cast<int>(zero) ^ flip};
}

class Merger {
 public:
  explicit Merger(Graph& graph) : graph_(graph), links_(graph), readers_(graph.values.size()) {
    for (Node& node : graph.nodes) {
      if (node.input(0) != no_value && node.refusal.empty()) {
        readers_[node.inputs[0]].push_back(&node);
      }
    }
  }

  void run() {
    for (Node& node : graph_.nodes) {
      // refusal_from() is here only to name the node in an error about an attribute's type.
      if (node.op == "DequantizeLinear") refusal_from(node.title(), [&] { merge(node); });
    }
    if (added_.empty()) return;
    graph_.nodes.insert(graph_.nodes.end(), added_.begin(), added_.end());
    sort_nodes(graph_);
    prune(graph_);
  }

 private:
  void merge(Node& dequantize) {
    Node* quantize = links_.sole_source(dequantize.input(0));
    if (quantize == nullptr || quantize->op != "QuantizeLinear") return;
    const std::optional<ChannelScales> quantizations = quantizations_of(graph_, dequantize);
    if (!quantizations || quantizations != quantizations_of(graph_, *quantize)) return;

    // There are no shapes yet, but a convolution's weights have the rank of its input.
    const ValueId reals = dequantize.outputs[0];
    Shape shape;
    std::vector<std::pair<Node*, Node*>> takers;  // A reader, and the depthwise layer it leads to.
    for (Node* reader : readers_[reals]) {
      Node* conv = past_padding(reader);
      const Tensor* weights = graph_.constant(conv->input(weights_input));
      if (conv->op != "Conv" || weights == nullptr || weights->shape().size() < 3) continue;
      shape.assign(weights->shape().size() - 1, 1);
      shape[0] = std::ssize(quantizations->scales);
      if (has_integer_weights(graph_, *conv) && weights->shape()[0] % shape[0] == 0 &&
          weights->shape()[1] == 1 && conv->attribute<int64_t>("group", 1) == shape[0]) {
        takers.emplace_back(reader, conv);
      }
    }
    if (shape.empty()) return;

    const float coarsest = std::ranges::max(quantizations->scales);
    std::vector<float> stretch;
    std::vector<float> shrink;
    for (const float scale : quantizations->scales) {
      stretch.push_back(coarsest / scale);
      shrink.push_back(scale / coarsest);
    }
    stretch_before(*quantize, *quantizations, make_tensor(stretch, shape));
    Tensor zero(quantizations->element, {});
    zero.mutable_bytes()[0] = graph_.constant(dequantize.inputs[2])->bytes()[0];
    for (Node* node : {quantize, &dequantize}) {
      node->inputs[1] = graph_.add_constant(node->name, make_tensor<float>({coarsest}, {}));
      node->inputs[2] = graph_.add_constant(node->name, zero);
    }
    const ValueId stretched = dequantize.outputs[0] = graph_.add_value(dequantize.name);
    multiply(dequantize.name, stretched, make_tensor(shrink, shape), reals);
    for (const auto& [reader, conv] : takers) {
      reader->inputs[0] = stretched;
      auto& own = graph_.values[conv->inputs[weights_input]].type.value().scales.value().values;
      for (std::size_t i = 0; i < own.size(); ++i) own[i] *= shrink[i * shrink.size() / own.size()];
    }
  }

  /// If `node` is a zero Pad that leaves the channels alone, its sole reader. Otherwise `node`.
  Node* past_padding(Node* node) const {
    const Tensor* pads = node->op == "Pad" ? graph_.constant(node->input(1)) : nullptr;
    if (pads == nullptr || pads->type() != DataType::int64 || node->input(3) != no_value ||
        (node->input(2) != no_value && scalar_constant(graph_, node->inputs[2]) != 0)) {
      return node;
    }
    const std::span<const int64_t> sizes = pads->values<int64_t>();
    const ValueId padded = node->outputs[0];
    const bool spares = sizes.size() >= 4 && sizes[1] == 0 && sizes[sizes.size() / 2 + 1] == 0;
    return spares && links_.reads[padded] == 1 && readers_[padded].size() == 1 ? readers_[padded][0]
                                                                               : node;
  }

  /// Multiplies the input of `quantize` by `factors`. The Mul goes before any ReLU, where
  /// fold_batch_norm() can fold it into a layer.
  void stretch_before(Node& quantize, const ChannelScales& quantizations, Tensor factors) {
    Node* source = links_.sole_source(quantize.inputs[0]);
    const bool rectifies = source != nullptr && acts_as_relu(*source, quantizations);
    Node& reader = rectifies ? *source : quantize;
    const ValueId stretched = graph_.add_value(quantize.name);
    multiply(quantize.name, std::exchange(reader.inputs[0], stretched), std::move(factors),
             stretched);
    if (rectifies) reader = {"Relu", reader.name, {stretched}, reader.outputs};
  }

  /// A Clip from 0 acts as a ReLU if no channel's quantised range goes past the Clip's upper bound.
  [[nodiscard]] bool acts_as_relu(const Node& node, const ChannelScales& quantizations) const {
    if (!node.refusal.empty() || node.input(0) == no_value) return false;
    if (node.op != "Clip") return node.op == "Relu";
    const std::optional<float> bound = scalar_constant(graph_, node.input(2));
    return scalar_constant(graph_, node.input(1)) == 0 && bound &&
           std::nearbyint(*bound / std::ranges::max(quantizations.scales)) >=
               static_cast<float>(255 - quantizations.zero);
  }

  void multiply(const std::string& name, ValueId input, Tensor factors, ValueId output) {
    added_.push_back(
        {"Mul", name, {input, graph_.add_constant(name, std::move(factors))}, {output}});
  }

  Graph& graph_;
  const Links links_;
  std::vector<std::vector<Node*>> readers_;  ///< For each value, the nodes whose first input it is.
  std::vector<Node> added_;
};

}  // namespace

void merge_channel_scales(Graph& graph) { Merger(graph).run(); }

}  // namespace infer
