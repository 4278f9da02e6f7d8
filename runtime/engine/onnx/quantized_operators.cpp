// A quantised operand is three inputs in a row: its levels, its scale and its zero point. The
// output's scale and zero point are two more.
#include "engine/onnx/quantized_operators.h"

#include "engine/onnx/expansion.h"
#include "engine/ops/axes.h"

namespace infer {
namespace {

class QuantizedOperator : Expansion {
 public:
  using Expansion::Expansion;

  void run() {
    const std::string op = node_.op;
    if (op == "QLinearConv") conv();
    if (op == "QLinearMatMul") finish_at(6, apply("MatMul", {real(0, -2), real(3, -1)}));
    if (op == "com.microsoft.NhwcMaxPool")
      finish(channels_last(apply("MaxPool", {channels_first(needed(0))})));
    if (op == "com.microsoft.QLinearConv") conv();
    if (op == "com.microsoft.QGemm") gemm();
    if (op == "com.microsoft.QLinearAdd") finish_at(6, apply("Add", {real(0), real(3)}));
    if (op == "com.microsoft.QLinearAveragePool") average_pool();
    if (op == "com.microsoft.QLinearConcat") concat();
    if (op == "com.microsoft.QLinearGlobalAveragePool") global_average_pool();
    if (op == "com.microsoft.QLinearLeakyRelu") finish_at(3, apply("LeakyRelu", {real(0)}));
    if (op == "com.microsoft.QLinearMul") finish_at(6, apply("Mul", {real(0), real(3)}));
    if (op == "com.microsoft.QLinearSigmoid") finish_at(3, apply("Sigmoid", {real(0)}));
    if (op == "com.microsoft.QLinearSoftmax") softmax();
    if (op == "com.microsoft.QLinearWhere") {
      finish_at(7, apply("Where", {needed(0), real(1), real(4)}));
    }
  }

 private:
  /// The float operator, with the attributes that the node still has.
  ValueId apply(std::string op, std::vector<ValueId> inputs) {
    return add(std::move(op), std::move(inputs), node_.attributes);
  }

  /// Removes an attribute that the float operator does not have.
  int64_t take_attribute(const std::string& name, int64_t fallback) {
    const int64_t value = node_.attribute(name, fallback);
    node_.attributes.erase(name);
    return value;
  }

  /// The operand that starts at input `first`. Its scales may vary along `axis`.
  ValueId real(std::size_t first, int64_t axis = 1) {
    return add("DequantizeLinear", {needed(first), needed(first + 1), node_.input(first + 2)},
               {{"axis", axis}});
  }

  /// An optional int32 bias, on the scale of the products of the first two operands.
  ValueId real_bias(std::size_t input) {
    if (node_.input(input) == no_value) return no_value;
    return add("DequantizeLinear", {needed(input), add("Mul", {needed(1), needed(4)})},
               {{"axis", int64_t{-1}}});
  }

  /// Quantises `result` with the scale at input `scale` and the zero point after it. Without a zero
  /// point, the result has the type of input 0.
  ValueId quantized(std::size_t scale, ValueId result) {
    ValueId zero = node_.input(scale + 1);
    if (zero == no_value) zero = add("CastLike", {number(0), needed(0)});
    return add("QuantizeLinear", {result, needed(scale), zero});
  }

  void finish_at(std::size_t scale, ValueId result) { finish(quantized(scale, result)); }

  /// Transposes to or from channels first. The rank follows from "kernel_shape", and defaults to 4.
  ValueId rotated(ValueId value, bool to_first) {
    Shape order = all_axes(std::ssize(node_.attribute("kernel_shape", Shape(2))) + 2);
    std::rotate(order.begin() + 1, to_first ? order.end() - 1 : order.begin() + 2, order.end());
    return add("Transpose", {value}, {{"perm", order}});
  }
  ValueId channels_first(ValueId value) { return rotated(value, true); }
  ValueId channels_last(ValueId value) { return rotated(value, false); }

  /// `body` gives the result for an input whose channels come first.
  void finish_in_own_layout(const std::function<ValueId()>& body) {
    if (take_attribute("channels_last", 0) == 0) return finish(body());
    node_.inputs[0] = channels_first(needed(0));
    finish(channels_last(body()));
  }

  void conv() {
    finish_in_own_layout([&] {
      return quantized(6, apply("Conv", {real(0), real(3, 0), real_bias(8)}));
    });
  }

  /// Alpha scales the bias too. Without an output scale, the result is float.
  void gemm() {
    node_.attributes["beta"] = node_.attribute("alpha", 1.0F);
    const ValueId result =
        apply("Gemm", {real(0), real(3, node_.flag("transB") ? 0 : 1), real_bias(6)});
    finish(node_.input(7) != no_value ? quantized(7, result) : result);
  }

  void concat() {
    require(node_.inputs.size() >= 5 && node_.inputs.size() % 3 == 2 && node_.input(1) != no_value,
            "the output and each input must have a scale and a zero point");
    std::vector<ValueId> parts;
    for (std::size_t first = 2; first < node_.inputs.size(); first += 3) {
      parts.push_back(real(first));
    }
    finish_at(0, apply("Concat", std::move(parts)));
  }

  void softmax() {
    require(node_.attributes.contains("opset"), "the attribute 'opset' is missing");
    if (take_attribute("opset", 0) < 13) node_.attributes["through_last_axis"] = int64_t{1};
    finish_at(3, apply("Softmax", {real(0)}));
  }

  void average_pool() {
    require(!node_.attribute("kernel_shape", Shape{}).empty(),
            "the attribute 'kernel_shape' is missing");
    finish_in_own_layout([&] { return quantized(3, apply("AveragePool", {real(0)})); });
  }

  void global_average_pool() {
    const ValueId x = real(0);
    if (!node_.flag("channels_last")) return finish_at(3, add("GlobalAveragePool", {x}));
    const ValueId one = graph_.add_constant("", make_tensor<int64_t>({1}, {}));
    const ValueId last_axis = add("Size", {add("Shape", {x}, {{"end", int64_t{-1}}})});
    finish_at(3, add("ReduceMean", {x, add("Range", {one, last_axis, one})}));
  }
};

}  // namespace

void expand_quantized_operator(Graph& graph, Node& node) { QuantizedOperator(graph, node).run(); }

}  // namespace infer
