#include "engine/onnx/opsets.h"

#include <array>

#include "engine/onnx/tensors.h"
#include "engine/ops/registry.h"

namespace infer {
namespace {

/// An attribute that a later opset turned into an input.
struct MovedAttribute {
  std::string_view op;  ///< "Reduce" stands for all of that family.
  std::string_view name;
  std::size_t input;
};

constexpr auto moved_attributes = std::to_array<MovedAttribute>({
    {"Clip", "min", 1},
    {"Clip", "max", 2},
    {"Pad", "pads", 1},
    {"Pad", "value", 2},
    {"Reduce", "axes", 1},
    {"Slice", "starts", 1},
    {"Slice", "ends", 2},
    {"Slice", "axes", 3},
    {"Split", "split", 1},
    {"Squeeze", "axes", 1},
    {"TopK", "k", 1},
    {"Unsqueeze", "axes", 1},
    {"Upsample", "scales", 1},
});

/// An attribute that exporters write out at its default value, where it has no effect.
struct IdleAttribute {
  std::string_view name;
  int64_t value;
};

constexpr auto idle_attributes = std::to_array<IdleAttribute>({
    {"block_size", 0},
    {"is_causal", 0},
    {"left_window_size", -1},
    {"output_dtype", 0},
    {"qk_matmul_output_mode", 0},
    {"right_window_size", -1},
});

void move_attributes_to_inputs(Graph& graph, Node& node) {
  const std::string family = node.op.starts_with("Reduce") ? "Reduce" : node.op;
  for (const auto& [op, name, input] : moved_attributes) {
    const auto entry = op == family ? node.attributes.find(name) : node.attributes.end();
    if (entry == node.attributes.end()) continue;
    ValueId value = graph.add_constant(entry->first, as_tensor(entry->second));
    if (std::holds_alternative<float>(entry->second)) {  // Cast to the data's type.
      const ValueId converted = graph.add_value(entry->first);
      graph.nodes.push_back({"CastLike", node.name, {value, node.input(0)}, {converted}});
      value = converted;
    }
    node.set_input(input, value);
    node.attributes.erase(entry);
  }
}

void drop_idle_attributes(Node& node) {
  for (const auto& [name, idle] : idle_attributes) {
    if (node.attribute(name, idle) == idle) node.attributes.erase(std::string(name));
  }
  if (node.attribute("softcap", 0.0F) == 0) node.attributes.erase("softcap");
}

/// Before opset 7, a second input could broadcast from a given axis. A PRelu's slope used axis 1.
void upgrade_broadcast(Graph& graph, Node& node) {
  node.attributes.erase("is_test");
  const bool is_aligned = node.flag("broadcast") && node.attributes.contains("axis");
  node.attributes.erase("broadcast");
  if (!is_aligned && node.op != "PRelu") return;
  const ValueId aligned = graph.add_value(node.name);
  const Attributes axis{{"axis", node.attribute<int64_t>("axis", 1)}};
  require(node.input(1) != no_value, "input 1 is missing");
  graph.nodes.push_back({"Align", node.name, {node.inputs[1], node.inputs[0]}, {aligned}, axis});
  node.inputs[1] = aligned;
  node.attributes.erase("axis");
}

/// Upsample, and Resize at opset 10, take only scales, and have no choice of coordinates.
void upgrade_resize(Node& node) {
  node.op = "Resize";
  node.inputs = {node.input(0), no_value, node.input(1)};
  node.attributes["coordinate_transformation_mode"] = std::string("asymmetric");
  node.attributes["nearest_mode"] = std::string("by_direction");
}

/// Turns an attribute from ONNX's type number into a DataType, and returns that.
DataType translate_type(Node& node, const std::string& name) {
  const auto number = node.attribute<int64_t>(name, 0);
  const auto type = data_type_from_onnx(number);
  if (!type) refuse("converting to {}", onnx_type_name(number));
  node.attributes[name] = static_cast<int64_t>(*type);
  return *type;
}

}  // namespace

void upgrade(Graph& graph, Node& node, int64_t opset) {
  move_attributes_to_inputs(graph, node);
  drop_idle_attributes(node);
  if (opset < 7) upgrade_broadcast(graph, node);
  if (node.op == "Cast") translate_type(node, "to");
  if (node.attributes.contains("output_dtype") &&
      translate_type(node, "output_dtype") == DataType::float32) {
    node.attributes.erase("output_dtype");
  }
  if ((node.op == "Softmax" || node.op == "LogSoftmax") && opset < 13) {
    node.attributes.emplace("axis", int64_t{1});
    node.attributes["through_last_axis"] = int64_t{1};
  }
  if (node.op == "RoiAlign" && opset < 16) {
    node.attributes.emplace("coordinate_transformation_mode", std::string("output_half_pixel"));
  }
  check(graph, node);
  if (node.op == "Gemm" && node.attribute("beta", 1.0F) == 0) node.inputs.resize(2, no_value);
  if (node.op == "com.microsoft.QuantizeLinear") node.op = "QuantizeLinear";
  if (node.op == "com.microsoft.DequantizeLinear") node.op = "DequantizeLinear";
  if (node.op == "Upsample" || (node.op == "Resize" && opset < 11)) upgrade_resize(node);
}

}  // namespace infer
