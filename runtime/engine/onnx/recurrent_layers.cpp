#include "engine/onnx/recurrent_layers.h"

#include <array>
#include <cmath>
#include <sstream>

#include "engine/onnx/expansion.h"

namespace infer {
namespace {

struct GateFunction {
  std::string_view name;
  Activation activation;  ///< With its default parameters.
  int parameters;
};

constexpr auto gate_functions = std::to_array<GateFunction>({
    {"Sigmoid", {Activation::Kind::sigmoid}, 0},
    {"Tanh", {Activation::Kind::tanh}, 0},
    {"Relu", {Activation::Kind::clip, 0, INFINITY}, 0},
    {"Softplus", {Activation::Kind::softplus}, 0},
    {"LeakyRelu", {Activation::Kind::leaky_relu, 0.01F}, 1},
    {"Elu", {Activation::Kind::elu, 1, 1}, 1},
    {"HardSigmoid", {Activation::Kind::hard_sigmoid, 0.2F, 0.5F}, 2},
});

class RecurrentLayer : Expansion {
 public:
  RecurrentLayer(Graph& graph, Node& node, Recurrence::Cell cell)
      : Expansion(graph, node), cell_(cell) {}

  void run() {
    const auto direction = node_.attribute<std::string>("direction", "forward");
    require(direction == "forward" || direction == "reverse" || direction == "bidirectional",
            "there is no direction '{}'", direction);
    if (node_.flag("input_forget")) refuse("coupling the input and forget gates");
    require(node_.outputs.size() <= (cell_ == Cell::lstm ? 3U : 2U), "there are too many outputs");
    const int64_t directions = direction == "bidirectional" ? 2 : 1;
    const std::vector<float> activations = gate_activations(directions);
    const auto share = std::ssize(activations) / directions;

    std::vector<std::vector<ValueId>> results(node_.outputs.size());
    for (int64_t d = 0; d < directions; ++d) {
      const Node& layer = add_direction(
          d, {{"gates", static_cast<int64_t>(cell_)},
              {"reverse", int64_t{d == 1 || direction == "reverse" ? 1 : 0}},
              {"linear_before_reset", node_.attribute<int64_t>("linear_before_reset", 0)},
              {"clip", node_.attribute("clip", 0.0F)},
              {"activations", std::vector(activations.begin() + d * share,
                                          activations.begin() + (d + 1) * share)}});
      for (std::size_t i = 0; i < results.size(); ++i) results[i].push_back(layer.outputs[i]);
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      const ValueId result = stacked(results[i], i == 0);
      graph_.nodes.push_back({"Identity", node_.name, {result}, {node_.outputs[i]}});
    }
    node_.outputs.clear();
  }

 private:
  using Cell = Recurrence::Cell;

  /// The kind and the two parameters of each.
  [[nodiscard]] std::vector<float> gate_activations(int64_t directions) const {
    const std::string usual = cell_ == Cell::lstm  ? "Sigmoid Tanh Tanh "
                              : cell_ == Cell::gru ? "Sigmoid Tanh "
                                                   : "Tanh ";
    const int64_t needed = std::ranges::count(usual, ' ') * directions;
    std::istringstream names(node_.attribute("activations", usual + usual));
    std::array parameters{node_.attribute("activation_alpha", std::vector<float>{}),
                          node_.attribute("activation_beta", std::vector<float>{})};
    std::vector<float> numbers;
    for (int64_t i = 0; i < needed; ++i) {
      std::string name;
      require(static_cast<bool>(names >> name), "there must be {} activations", needed);
      const auto* known = std::ranges::find(gate_functions, name, &GateFunction::name);
      if (known == gate_functions.end()) refuse("the activation '{}'", name);
      std::array values{known->activation.alpha, known->activation.beta};
      for (int p = 0; p < known->parameters && !parameters.at(p).empty(); ++p) {
        values.at(p) = parameters.at(p).front();
        parameters.at(p).erase(parameters.at(p).begin());
      }
      numbers.insert(numbers.end(),
                     {static_cast<float>(known->activation.kind), values[0], values[1]});
    }
    return numbers;
  }

  ValueId pick(ValueId value, int64_t position, int64_t axis = 0) {
    if (value == no_value) return no_value;
    return add("Gather", {value, graph_.add_constant("", make_tensor<int64_t>({position}, {}))},
               {{"axis", axis}});
  }

  /// W or R with a row for each input. ONNX Runtime's quantised LSTM stores them so, as bytes.
  ValueId weights_by_input(std::size_t input, int64_t direction) {
    const ValueId stored = pick(needed(input), direction);
    if (!is_quantized_) return add("Transpose", {stored});
    const std::size_t scales = 6 + 2 * input;
    const ValueId zeros = cast(pick(needed(scales + 1), direction), DataType::float32);
    return add("Mul", {add("Sub", {cast(stored, DataType::float32), zeros}),
                       pick(needed(scales), direction)});
  }

  const Node& add_direction(int64_t direction, Attributes attributes) {
    const ValueId steps =
        is_batch_first_ ? add("Transpose", {needed(0)}, {{"perm", Shape{1, 0, 2}}}) : needed(0);
    ValueId inputs = add("MatMul", {steps, weights_by_input(1, direction)});
    ValueId biases = pick(node_.input(3), direction);
    if (biases != no_value) {
      biases = add("Reshape", {biases, integers({2, -1})});
      inputs = add("Add", {inputs, pick(biases, 0)});
    }
    const int64_t state_axis = is_batch_first_ ? 1 : 0;
    Node layer{"Recurrence",
               node_.name,
               {inputs,
                is_quantized_ ? add("Transpose", {weights_by_input(2, direction)})
                              : pick(needed(2), direction),
                pick(biases, 1), node_.input(4), pick(node_.input(5), direction, state_axis),
                pick(node_.input(6), direction, state_axis), pick(node_.input(7), direction)},
               {},
               std::move(attributes)};
    for (int i = 0; i < 4; ++i) layer.outputs.push_back(graph_.add_value(node_.name));
    return graph_.nodes.emplace_back(std::move(layer));
  }

  /// Joins the directions' sequences, or their last states, along a new axis.
  ValueId stacked(std::vector<ValueId> parts, bool are_sequences) {
    const int64_t axis = are_sequences || is_batch_first_ ? 1 : 0;
    for (ValueId& part : parts) part = add("Unsqueeze", {part, integers({axis})});
    const ValueId all = parts.size() > 1 ? add("Concat", parts, {{"axis", axis}}) : parts[0];
    if (!are_sequences || !is_batch_first_) return all;
    return add("Transpose", {all}, {{"perm", Shape{2, 0, 1, 3}}});
  }

  Cell cell_;
  bool is_quantized_ = node_.op.starts_with("com.microsoft.");
  bool is_batch_first_ = node_.flag("layout");
};

}  // namespace

void expand_recurrent_layer(Graph& graph, Node& node) {
  using Cell = Recurrence::Cell;
  if (node.op == "RNN") RecurrentLayer(graph, node, Cell::simple).run();
  if (node.op == "GRU") RecurrentLayer(graph, node, Cell::gru).run();
  if (node.op == "LSTM" || node.op == "com.microsoft.DynamicQuantizeLSTM")
    RecurrentLayer(graph, node, Cell::lstm).run();
}

}  // namespace infer
