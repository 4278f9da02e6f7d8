// An operator that only moves or compares quantised values gives the same result on the real
// numbers that they stand for, and quantising that result again loses nothing. This holds for any
// scale and zero point, so a wrong guess at the file's own can cost speed, but not correctness.
#include <array>
#include <utility>

#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

/// The inputs of a QuantizeLinear or a DequantizeLinear that has one scale for the whole tensor.
struct QuantizationInputs {
  ValueId scale;
  ValueId zero_point;  ///< Or no_value.
  DataType element;
};

std::optional<QuantizationInputs> quantization_inputs(const Graph& graph, const Node& node) {
  const auto scale = scalar_constant(graph, node.input(1));
  // Outside this range, a level times the scale may overflow or underflow a float.
  if (!node.refusal.empty() || !scale || !(*scale > 0x1p-100F && *scale < 0x1p100F)) {
    return std::nullopt;
  }
  if (node.input(2) == no_value) {
    if (node.op != "QuantizeLinear") return std::nullopt;  // The input's type is not known yet.
    const auto element = node.attribute("output_dtype", static_cast<int64_t>(DataType::uint8));
    return QuantizationInputs{node.inputs[1], no_value, static_cast<DataType>(element)};
  }
  if (!number_constant(graph, node.inputs[2])) return std::nullopt;
  const DataType element = graph.type(node.inputs[2]).element;
  if (element != DataType::int8 && element != DataType::uint8) return std::nullopt;
  return QuantizationInputs{node.inputs[1], node.inputs[2], element};
}

/// Whether a Resize fills with "extrapolation_value", which would be a quantised value.
bool extrapolates(const Node& node) {
  const auto entry = node.attributes.find("coordinate_transformation_mode");
  if (entry == node.attributes.end()) return false;
  const auto* mode = std::get_if<std::string>(&entry->second);
  return mode != nullptr && *mode == "tf_crop_and_resize";
}

/// The indices of the inputs whose elements the node moves or compares. Empty if it computes more.
std::vector<std::size_t> passed_inputs(const Node& node) {
  constexpr auto of_first = std::to_array<std::string_view>(
      {"DepthToSpace", "Expand",        "Flatten", "Gather",    "GatherElements",
       "GatherND",     "GlobalMaxPool", "MaxPool", "ReduceMax", "ReduceMin",
       "Relu",         "Reshape",       "Resize",  "Slice",     "SpaceToDepth",
       "Split",        "Squeeze",       "Tile",    "Transpose", "Unsqueeze"});
  const std::string& op = node.op;
  const bool takes_all = op == "Clip" || op == "Concat" || op == "Max" || op == "Min";
  const auto is_passed = [&](std::size_t i) {
    if (op == "Pad") return i == 0 || i == 2;
    if (op == "Where") return i > 0;
    return takes_all || (i == 0 && std::ranges::count(of_first, op) > 0);
  };
  std::vector<std::size_t> positions;
  if (!node.refusal.empty() || extrapolates(node)) return positions;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != no_value && is_passed(i)) positions.push_back(i);
  }
  return positions;
}

class Dequantizer {
 public:
  explicit Dequantizer(Graph& graph) : graph_(graph), quantizations_(graph.values.size()) {}

  void run() {
    learn_from_readers();
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (const auto quantization = quantization_of_inputs(node)) {
        wrap(std::move(node), *quantization);
        continue;
      }
      if (const auto own =
              node.op == "QuantizeLinear" ? quantization_inputs(graph_, node) : std::nullopt) {
        quantizations_[node.outputs[0]] = own;
      }
      graph_.nodes.push_back(std::move(node));
    }
  }

 private:
  /// Bytes from a graph input have no QuantizeLinear, so they take the scale and zero point of a
  /// later DequantizeLinear.
  void learn_from_readers() {
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (node->op == "DequantizeLinear") learn(node->input(0), quantization_inputs(graph_, *node));
      for (const std::size_t i : passed_inputs(*node)) {
        for (const ValueId output : node->outputs) learn(node->inputs[i], quantizations_[output]);
      }
    }
  }

  void learn(ValueId value, const std::optional<QuantizationInputs>& quantization) {
    if (quantization && value != no_value && graph_.constant(value) == nullptr)
      quantizations_[value] = quantization;
  }

  [[nodiscard]] std::optional<QuantizationInputs> quantization_of_inputs(const Node& node) const {
    for (const std::size_t i : passed_inputs(node)) {
      if (quantizations_[node.inputs[i]]) return quantizations_[node.inputs[i]];
    }
    return std::nullopt;
  }

  void wrap(Node node, const QuantizationInputs& quantization) {
    // Pad and Relu imply the byte 0, which is the real number 0 only if the zero point is 0.
    const auto zero = [&] {
      return graph_.add_constant(node.name, Tensor(quantization.element, {}));
    };
    if (node.op == "Pad" && node.input(2) == no_value) node.set_input(2, zero());
    if (node.op == "Relu") node = {"Clip", node.name, {node.inputs[0], zero()}, node.outputs};

    const std::string name = node.name;
    const ValueId zero_point =
        quantization.zero_point != no_value ? quantization.zero_point : zero();
    for (const std::size_t i : passed_inputs(node)) {
      const ValueId levels = std::exchange(node.inputs[i], graph_.add_value(name));
      graph_.nodes.push_back(
          {"DequantizeLinear", name, {levels, quantization.scale, zero_point}, {node.inputs[i]}});
    }
    std::vector<Node> after;
    for (ValueId& output : node.outputs) {
      const ValueId levels = std::exchange(output, graph_.add_value(name));
      after.push_back({"QuantizeLinear", name, {output, quantization.scale, zero_point}, {levels}});
      quantizations_[levels] = quantization;
    }
    graph_.nodes.push_back(std::move(node));
    std::ranges::move(after, std::back_inserter(graph_.nodes));
  }

  Graph& graph_;
  std::vector<std::optional<QuantizationInputs>> quantizations_;  ///< For each original value.
};

}  // namespace

void dequantize_byte_operators(Graph& graph) {
  Dequantizer(graph).run();
  prune(graph);
}

}  // namespace infer
