#include "engine/onnx/wide_quantization.h"

#include "engine/graph/float8.h"
#include "engine/onnx/expansion.h"
#include "engine/onnx/messages.h"
#include "engine/onnx/tensors.h"

namespace infer {
namespace {

class WideExpansion : Expansion {
 public:
  using Expansion::Expansion;

  void quantize(float lowest) {
    constexpr float levels = 0x1p16F;
    constexpr float shifter = 0x1.8p23F;  // Floats this large are integers, so adding it rounds.
    // The first clip also keeps the shifter from being folded into a convolution's bias.
    ValueId value = clip(add("Div", {needed(0), parameter(1)}), -levels, levels);
    value = add("Add", {value, number(shifter)});
    value = add("Sub", {value, add("Sub", {number(shifter), zero_point()})});
    finish(clip(value, lowest, lowest + levels - 1));
  }

  void dequantize() {
    const ValueId centred = add("Sub", {cast(needed(0), DataType::float32), zero_point()});
    finish(add("Mul", {centred, parameter(1)}));
  }

 private:
  ValueId clip(ValueId value, float low, float high) {
    return add("Clip", {value, number(low), number(high)});
  }

  ValueId parameter(std::size_t input) {
    return along(node_.attribute<int64_t>("axis", 1), needed(input), needed(0));
  }

  ValueId zero_point() { return node_.input(2) != no_value ? parameter(2) : number(0); }
};

}  // namespace

void expand_wide_quantization(Graph& graph, WideValues wide) {
  if (wide.empty()) return;
  for (const Node& node : graph.nodes) {
    if (node.op == "QuantizeLinear" && wide.contains(node.input(2))) {
      wide.emplace(node.outputs[0], wide.at(node.inputs[2]));
    }
  }
  const auto is_float8 = [&](ValueId value) {
    return wide.contains(value) && Float8::from_onnx(wide.at(value));
  };
  rewrite_nodes(graph, [&](Node& node) {
    if (node.op == "CastLike" && wide.contains(node.input(1))) {
      refuse("converting to {}", onnx_type_name(wide.at(node.inputs[1])));
    } else if (node.op == "QuantizeLinear" && is_float8(node.outputs[0])) {
      node.op = "QuantizeToFloat8";
      node.attributes["format"] = wide.at(node.outputs[0]);
    } else if (node.op == "DequantizeLinear" &&
               (is_float8(node.input(0)) || is_float8(node.input(2)))) {
      node.op = "DequantizeFloat8";
    } else if (node.op == "QuantizeLinear" && wide.contains(node.outputs[0])) {
      WideExpansion(graph, node).quantize(wide.at(node.outputs[0]) == proto::int16 ? -0x1p15F : 0);
    } else if (node.op == "DequantizeLinear" && graph.constant(node.input(0)) == nullptr &&
               (wide.contains(node.input(0)) || wide.contains(node.input(2)))) {
      WideExpansion(graph, node).dequantize();
    }
  });
}

}  // namespace infer
