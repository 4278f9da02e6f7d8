#include "onnx/opsets.h"

#include <array>
#include <type_traits>

#include "onnx/tensors.h"
#include "ops/operator.h"

namespace infer {
namespace {

/// An attribute that a later opset turned into an input.
struct MovedAttribute {
  std::string_view op;
  std::string_view name;
  std::size_t input;
};

constexpr auto moved_attributes = std::to_array<MovedAttribute>({
    {"Clip", "min", 1},
    {"Clip", "max", 2},
    {"Pad", "pads", 1},
    {"Pad", "value", 2},
    {"ReduceMean", "axes", 1},
    {"Slice", "starts", 1},
    {"Slice", "ends", 2},
    {"Slice", "axes", 3},
    {"Split", "split", 1},
    {"Squeeze", "axes", 1},
    {"Unsqueeze", "axes", 1},
});

Tensor as_tensor(const Attribute& attribute) {
  return std::visit(
      []<typename T>(const T& value) -> Tensor {
        if constexpr (std::is_same_v<T, Tensor>) {
          return value;
        } else if constexpr (std::is_same_v<T, std::string>) {
          refuse("string data");
        } else if constexpr (std::is_arithmetic_v<T>) {
          return make_tensor(std::vector{value}, {});
        } else {
          return make_vector(value);
        }
      },
      attribute);
}

void move_attributes_to_inputs(Graph& graph, Node& node) {
  for (const auto& [op, name, input] : moved_attributes) {
    const auto entry = node.attributes.find(name);
    if (op != node.op || entry == node.attributes.end()) continue;
    node.set_input(input, graph.add_constant(entry->first, as_tensor(entry->second)));
    node.attributes.erase(entry);
  }
}

void upgrade_constant(Graph& graph, Node& node) {
  require(node.attributes.size() == 1 && node.outputs.size() == 1,
          "a Constant must have one value and one output");
  Value& value = graph.values[node.outputs[0]];
  value.constant = as_tensor(node.attributes.begin()->second);
  value.type = type_of(*value.constant);
  node.outputs.clear();
}

void upgrade_dropout(const Graph& graph, Node& node) {
  if (node.outputs.size() > 1) refuse("the mask output");
  if (node.input(2) != no_value) {
    const Tensor* training = graph.constant(node.input(2));
    if (training == nullptr || std::ranges::count(training->bytes(), std::byte{1}) > 0) {
      refuse("training mode");
    }
  }
  node.op = "Identity";
  node.inputs.resize(1, no_value);
  node.attributes.clear();
}

void upgrade_sum(Graph& graph, Node& node) {
  require(!node.inputs.empty(), "a Sum needs an input");
  ValueId total = node.inputs[0];
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    const ValueId next = graph.add_value(node.name);
    graph.nodes.push_back({"Add", node.name, {total, node.inputs[i]}, {next}});
    total = next;
  }
  node.op = "Identity";
  node.inputs = {total};
}

void upgrade_cast(Node& node) {
  const auto number = node.attribute<int64_t>("to", 0);
  const auto type = data_type_from_onnx(number);
  if (!type) refuse("casting to {}", onnx_type_name(number));
  node.attributes["to"] = static_cast<int64_t>(*type);
}

/// Exporters spell out attributes at the default that gives the operator its older meaning.
void upgrade_dequantize(Node& node) {
  if (!node.flag("block_size")) node.attributes.erase("block_size");
  const auto type = node.attribute<int64_t>("output_dtype", 0);
  if (type == 0 || data_type_from_onnx(type) == DataType::float32) {
    node.attributes.erase("output_dtype");
  }
}

}  // namespace

void upgrade(Graph& graph, Node& node, int opset) {
  move_attributes_to_inputs(graph, node);
  if (node.op == "Constant") upgrade_constant(graph, node);
  if (node.op == "Dropout") upgrade_dropout(graph, node);
  if (node.op == "Sum") upgrade_sum(graph, node);
  if (node.op == "Cast") upgrade_cast(node);
  if (node.op == "DequantizeLinear") upgrade_dequantize(node);
  if ((node.op == "Softmax" || node.op == "LogSoftmax") && opset < 13) {
    node.attributes.emplace("axis", int64_t{1});
    node.attributes["through_last_axis"] = int64_t{1};
  }
}

}  // namespace infer
