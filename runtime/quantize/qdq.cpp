#include "quantize/qdq.h"

#include <cmath>
#include <utility>

namespace infer::quantize {
namespace {

class Rewriter {
 public:
  Rewriter(Graph& graph, const Quantizations& quantizations)
      : graph_(graph), quantizations_(quantizations) {}

  void rewrite(std::span<const IntegerLayer> layers) {
    std::map<std::size_t, const IntegerLayer*> by_node;
    std::vector<Layer> plain;
    for (const IntegerLayer& each : layers) {
      by_node[each.layer.node] = &each;
      plain.push_back(each.layer);
    }
    pairs_ = place_pairs(graph_, plain);

    std::vector<Node> nodes = std::exchange(graph_.nodes, {});
    add_pairs(graph_.inputs);
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      Node& node = nodes[index];
      const bool is_integer = by_node.contains(index);
      if (is_integer) replace_constants(node, *by_node.at(index));
      for (ValueId& input : node.inputs) {
        if (rounded_.contains(input) && (is_integer || pairs_.at(input).is_stored)) {
          input = rounded_.at(input);
        }
      }
      graph_.nodes.push_back(node);
      add_pairs(node.outputs);
    }
    prune(graph_);
  }

 private:
  ValueId add(std::string op, const std::string& name, std::vector<ValueId> inputs,
              Attributes attributes = {}) {
    const ValueId output = graph_.add_value(name);
    graph_.nodes.push_back(
        {std::move(op), name, std::move(inputs), {output}, std::move(attributes)});
    return output;
  }

  void add_pairs(std::span<const ValueId> values) {
    for (const ValueId value : values) {
      if (!pairs_.contains(value)) continue;
      const std::string name = graph_.values[value].name;
      const Quantization quantization = quantizations_.at(value);
      const auto zero_byte = static_cast<std::uint8_t>(quantization.zero);
      const ValueId scale =
          graph_.add_constant(name + "_scale", make_tensor(std::vector{quantization.scale}, {}));
      const ValueId zero =
          graph_.add_constant(name + "_zero_point", make_tensor(std::vector{zero_byte}, {}));
      const ValueId integers = add("QuantizeLinear", name + "_quantized", {value, scale, zero});
      rounded_[value] = add("DequantizeLinear", name + "_dequantized", {integers, scale, zero});
    }
  }

  ValueId dequantized(const std::string& name, const Tensor& integers,
                      const std::vector<float>& scales, int64_t axis) {
    const Tensor zeros(integers.type(), {std::ssize(scales)});
    return add("DequantizeLinear", name,
               {graph_.add_constant(name + "_quantized", integers),
                graph_.add_constant(name + "_scale", make_vector(scales)),
                graph_.add_constant(name + "_zero_point", zeros)},
               {{"axis", axis}});
  }

  void replace_constants(Node& node, const IntegerLayer& integer) {
    const auto& [layer, weights, scales, bias] = integer;
    node.inputs[weights_input] =
        dequantized(node.name + "_weights", weights, scales, layer.weight_axis);
    const std::string name = node.name + "_bias";
    if (node.op == "MatMul") {  // ONNX's MatMul has no bias, so the bias becomes a float Add.
      node.set_input(bias_input, graph_.add_constant(name, make_vector(bias)));
      return;
    }
    std::vector<float> units;
    std::vector<std::int32_t> levels;
    for (int64_t output = 0; output < layer.outputs; ++output) {
      units.push_back(quantizations_.at(node.inputs[0]).scale * scales[output]);
      levels.push_back(static_cast<std::int32_t>(std::lround(bias[output] / units.back())));
    }
    node.set_input(bias_input, dequantized(name, make_vector(levels), units, 0));
  }

  Graph& graph_;
  const Quantizations& quantizations_;
  Pairs pairs_;
  std::map<ValueId, ValueId> rounded_;  // For each tensor with a pair, the pair's output.
};

}  // namespace

Network with_integer_layers(Network network, std::span<const IntegerLayer> layers,
                            const Quantizations& quantizations) {
  Rewriter(network.graph, quantizations).rewrite(layers);
  return network;
}

}  // namespace infer::quantize
