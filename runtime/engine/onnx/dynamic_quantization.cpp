// A dynamically quantised product subtracts the zero point from the levels, multiplies, and scales
// the sums afterwards. If a graph uses the levels, scale and zero point in no other way, they can
// be replaced by the rounded real values, 1 and 0. No other node then needs to know that each
// picture has its own scale.
#include "engine/onnx/dynamic_quantization.h"

#include <array>
#include <set>

#include "engine/onnx/expansion.h"

namespace infer {
namespace {

bool is_integer_product(const Node& node) {
  return node.op == "ConvInteger" || node.op == "MatMulInteger";
}

/// What a graph does with the outputs of its DynamicQuantizeLinear nodes.
enum class Use {
  rescaling,  ///< The graph uses them only to get real values back.
  output,     ///< The graph returns levels, parameters or unscaled sums, which must match ONNX.
  other,
};

class UseFinder {
 public:
  Use find(const Graph& graph) {
    const bool follows = std::ranges::all_of(graph.nodes, [&](const Node& n) { return follow(n); });
    if (!follows) return Use::other;
    return is_any_marked(graph.outputs) ? Use::output : Use::rescaling;
  }

 private:
  /// How a value depends on a range. A range is identified by its DynamicQuantizeLinear node.
  enum class Role { levels, scale, zero_point, sums };
  using Mark = std::pair<const Node*, Role>;
  using Marks = std::multiset<Mark>;

  /// Marks the node's outputs. Returns false if it reads a marked value in some unknown way.
  bool follow(const Node& node) {
    constexpr auto moving = std::to_array<std::string_view>(
        {"Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"});
    const std::span inputs(node.inputs);
    if (node.op == "DynamicQuantizeLinear") {
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        marks_[node.outputs[i]] = {{&node, static_cast<Role>(i)}};
      }
      return !is_any_marked(inputs);
    }
    if (!is_any_marked(inputs)) return true;
    if (is_integer_product(node)) return follow_product(node);
    if (node.op == "Mul") return follow_scaling(node);
    if (node.op == "DequantizeLinear") {
      const Node* range = range_of(node.input(0), node.input(2));
      return range != nullptr && marks(node.input(1)) == Marks{{range, Role::scale}};
    }
    marks_[node.outputs[0]] = marks(node.inputs[0]);
    if (node.op == "Cast") {
      return node.attribute<int64_t>("to", 0) == static_cast<int64_t>(DataType::float32);
    }
    return std::ranges::count(moving, node.op) > 0 && !is_any_marked(inputs.subspan(1));
  }

  bool follow_product(const Node& node) {
    for (const std::size_t operand : {0, 1}) {
      const std::array pair{node.input(operand), node.input(operand + 2)};
      if (const Node* range = range_of(pair[0], pair[1])) {
        marks_[node.outputs[0]].emplace(range, Role::sums);
      } else if (is_any_marked(pair)) {
        return false;
      }
    }
    return true;
  }

  /// Sums times their scale are real values again.
  bool follow_scaling(const Node& node) {
    constexpr std::size_t most = 2;  // One for each operand of a product.
    Marks result = marks(node.input(0));
    for (const auto& [range, role] : marks(node.input(1))) {
      const auto opposite = result.find({range, role == Role::sums ? Role::scale : Role::sums});
      if (role != Role::scale && role != Role::sums) return false;
      if (opposite != result.end()) {
        result.erase(opposite);
      } else {
        result.emplace(range, role);
      }
    }
    marks_[node.outputs[0]] = result;
    return result.size() <= most && std::ranges::all_of(result, [](const Mark& mark) {
             return mark.second == Role::scale || mark.second == Role::sums;
           });
  }

  /// The DynamicQuantizeLinear that produces both `levels` and `zero_point`, or else null.
  [[nodiscard]] const Node* range_of(ValueId levels, ValueId zero_point) const {
    const Marks found = marks(levels);
    const Node* range = found.empty() ? nullptr : found.begin()->first;
    const bool is_pair = found == Marks{{range, Role::levels}} &&
                         marks(zero_point) == Marks{{range, Role::zero_point}};
    return is_pair ? range : nullptr;
  }

  [[nodiscard]] Marks marks(ValueId value) const {
    return marks_.contains(value) ? marks_.at(value) : Marks{};
  }

  [[nodiscard]] bool is_any_marked(std::span<const ValueId> values) const {
    return std::ranges::any_of(values, [&](ValueId value) { return !marks(value).empty(); });
  }

  std::map<ValueId, Marks> marks_;
};

class DynamicExpansion : Expansion {
 public:
  using Expansion::Expansion;

  /// `real` collects the values that hold real numbers where the file has integers.
  void run(Use use, std::vector<bool>& real) {
    const auto is_real = [&](ValueId value) { return value != no_value && real[value]; };
    if (node_.op == "DynamicQuantizeLinear") {
      if (use != Use::rescaling) return quantize_whole_tensor(use);
      real[node_.outputs[0]] = true;
      round_each_picture();
    } else if (is_integer_product(node_)) {
      const bool is_conv = node_.op == "ConvInteger";
      const auto operand = [&](std::size_t input, int64_t axis) {
        return is_real(node_.input(input)) ? needed(input) : centred(input, is_conv ? 0 : axis);
      };
      const ValueId weights = is_real(needed(0)) && is_pointwise_layer(is_conv)
                                  ? dequantized_weights(is_conv ? 0 : 1)
                                  : operand(1, -1);
      const ValueId sums =
          add(is_conv ? "Conv" : "MatMul", {operand(0, -2), weights}, node_.attributes);
      real[node_.outputs[0]] = is_real(needed(0)) || is_real(needed(1));
      finish(real[node_.outputs[0]] ? sums : cast(add("Round", {sums}), DataType::int32));
    } else if (is_real(node_.input(0))) {
      if (node_.op == "DequantizeLinear" || node_.op == "Cast") return finish(needed(0));
      // UseFinder has checked that any reader but a DequantizeLinear, Cast or Mul only moves
      // values.
      real[node_.outputs[0]] = node_.op != "Mul";
    }
  }

 private:
  /// An operand less its zero points, which may vary along `axis`.
  ValueId centred(std::size_t input, int64_t axis) {
    const ValueId value = cast(needed(input), DataType::float32);
    if (node_.input(input + 2) == no_value) return value;
    return add("Sub", {value, along(axis, needed(input + 2), needed(input))});
  }

  /// Whether the node is a fully connected layer or a 1x1 convolution, with constant weights.
  [[nodiscard]] bool is_pointwise_layer(bool is_conv) const {
    const Tensor* weights = graph_.constant(needed(1));
    const Tensor* zeros = graph_.constant(node_.input(3));
    if (weights == nullptr || weights->shape().size() < 2 ||
        (node_.input(3) != no_value && (zeros == nullptr || zeros->shape().size() > 1))) {
      return false;
    }
    const auto is_one = [](int64_t length) { return length == 1; };
    return is_conv ? std::ranges::all_of(std::span(weights->shape()).subspan(2), is_one) &&
                         std::ranges::all_of(node_.attribute("strides", Shape{}), is_one)
                   : weights->shape().size() == 2;
  }

  /// The same numbers as centred() gives, but as a DequantizeLinear, so that the passes can keep
  /// the weights as bytes.
  ValueId dequantized_weights(int64_t outputs_axis) {
    const Tensor* zeros = graph_.constant(node_.input(3));
    const Shape shape = zeros != nullptr ? zeros->shape() : Shape{};
    const ValueId ones =
        graph_.add_constant("", make_tensor(std::vector(element_count(shape), 1.0F), shape));
    return add("DequantizeLinear", {needed(1), ones, node_.input(3)}, {{"axis", outputs_axis}});
  }

  void round_each_picture() {
    const ValueId x = needed(0);
    finish_all({add("RoundEachPicture", {x, add("PictureRuns", {x})}), number(1), number(0)});
  }

  void quantize_whole_tensor(Use use) {
    const ValueId x = use == Use::output ? needed(0) : add("SinglePicture", {needed(0)});
    const auto extreme = [&](const std::string& which) {
      return add(which, {add("Reduce" + which, {x}, {{"keepdims", int64_t{0}}}), number(0)});
    };
    const ValueId least = extreme("Min");
    const ValueId range = add("Sub", {extreme("Max"), least});
    const ValueId scale = add(
        "Where", {add("Equal", {range, number(0)}), number(1), add("Div", {range, number(255)})});
    const ValueId zero = add("QuantizeLinear", {add("Neg", {least}), scale});
    finish_all({add("QuantizeLinear", {x, scale, zero}), scale, zero});
  }

  void finish_all(const std::array<ValueId, 3>& results) {
    if (node_.outputs.size() > results.size()) refuse("output {}", results.size());
    for (; node_.outputs.size() > 1; node_.outputs.pop_back()) {
      graph_.nodes.push_back(
          {"Identity", node_.name, {results[node_.outputs.size() - 1]}, {node_.outputs.back()}});
    }
    finish(results[0]);
  }
};

}  // namespace

void expand_dynamic_quantization(Graph& graph) {
  const auto is_rewritten = [](const Node& node) {
    return node.op == "DynamicQuantizeLinear" || is_integer_product(node);
  };
  if (std::ranges::none_of(graph.nodes, is_rewritten)) return;
  const Use use = UseFinder().find(graph);
  std::vector<bool> real(graph.values.size());
  rewrite_nodes(graph, [&](Node& node) { DynamicExpansion(graph, node).run(use, real); });
  prune(graph);
}

}  // namespace infer
