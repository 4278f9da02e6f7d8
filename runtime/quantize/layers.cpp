#include "quantize/layers.h"

#include <algorithm>
#include <optional>

#include "engine/ops/axes.h"
#include "engine/ops/registry.h"
#include "engine/passes/patterns.h"

namespace infer::quantize {
namespace {

std::optional<Layer> as_layer(const Graph& graph, std::size_t index) {
  const Node& node = graph.nodes[index];
  const Tensor* weights = float_constant(graph, node.input(weights_input));
  if (weights == nullptr || weights->bytes().empty()) return std::nullopt;
  const Shape& shape = weights->shape();
  Layer layer{index};
  if (node.op == "Conv") {
    layer.groups = node.attribute<int64_t>("group", 1);
    layer.taps = count_between(shape, 2, std::ssize(shape));
  } else if (node.op == "MatMul" && shape.size() == 2) {
    layer.input_axis = std::ssize(graph.shape(node.inputs[0])) - 1;
    layer.weight_axis = 1;
  } else if (node.op == "Gemm" && !node.flag("transA") && node.attribute("alpha", 1.0F) == 1 &&
             node.attribute("beta", 1.0F) == 1) {
    layer.weight_axis = node.flag("transB") ? 0 : 1;
  } else {
    return std::nullopt;
  }
  layer.outputs = shape[layer.weight_axis];
  layer.inputs = shape[1 - layer.weight_axis];
  if (node.input(bias_input) != no_value) {
    const Tensor* bias = float_constant(graph, node.input(bias_input));
    if (bias == nullptr ||
        (bias->shape() != Shape{layer.outputs} && bias->shape() != Shape{1, layer.outputs})) {
      return std::nullopt;
    }
  }
  return layer;
}

}  // namespace

std::vector<Layer> find_layers(const Graph& graph) {
  const int64_t batch = graph.shape(graph.inputs[0])[0];
  // For each value: the most positions per picture that any later layer computes, or 0 if no layer
  // follows.
  std::vector<int64_t> later_positions(graph.values.size());
  std::vector<Layer> layers;
  for (std::size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    int64_t most = 0;
    for (const ValueId output : node.outputs) most = std::max(most, later_positions[output]);
    if (auto layer = as_layer(graph, index)) {
      const int64_t positions =
          std::max<int64_t>(1, graph.type(node.outputs[0]).count() / layer->outputs / batch);
      if (most == 0) layer->role = Layer::Role::head;
      if (most > 1 && positions == 1) layer->role = Layer::Role::gate;
      layers.push_back(*layer);
      most = std::max(most, positions);
    }
    for (const ValueId input : read_inputs(node)) {
      if (input != no_value) later_positions[input] = std::max(later_positions[input], most);
    }
  }
  std::ranges::reverse(layers);
  return layers;
}

bool pads_with_zeros(const Graph& graph, const Node& node) {
  return node.op == "Pad" && node.attribute<std::string>("mode", "constant") == "constant" &&
         (node.input(2) == no_value || scalar_constant(graph, node.input(2)) == 0.0F);
}

}  // namespace infer::quantize
