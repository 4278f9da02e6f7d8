#include "engine/onnx/expansions.h"

#include "engine/onnx/expansion.h"
#include "engine/onnx/tensors.h"

namespace infer {
namespace {

class Definition : Expansion {
 public:
  using Expansion::Expansion;

  void run(int64_t opset) {
    const std::string op = node_.op;
    if (op == "Constant") constant();
    if (op == "Dropout") dropout();
    if (op == "Max" || op == "Min") finish(in_pairs(op));
    if (op == "Sum") finish(in_pairs("Add"));
    if (op == "Mean") mean();
    if (op == "Gemm" && opset >= 29) gemm_of_any_rank();
    if (op == "Attention") attention();
  }

 private:
  ValueId dims(ValueId value, int64_t start, int64_t end) {
    return add("Shape", {value}, {{"start", start}, {"end", end}});
  }

  void constant() {
    require(node_.attributes.size() == 1 && node_.outputs.size() == 1,
            "a Constant must have one value and one output");
    Value& value = graph_.values[node_.outputs[0]];
    value.constant = as_tensor(node_.attributes.begin()->second);
    value.type = type_of(*value.constant);
    node_.outputs.clear();
  }

  void dropout() {
    if (node_.outputs.size() > 1) refuse("the mask output");
    if (node_.input(2) != no_value) {
      const Tensor* training = graph_.constant(node_.input(2));
      if (training == nullptr || std::ranges::count(training->bytes(), std::byte{1}) > 0) {
        refuse("training mode");
      }
    }
    finish(needed(0));
  }

  ValueId in_pairs(const std::string& op) {
    ValueId total = needed(0);
    for (std::size_t i = 1; i < node_.inputs.size(); ++i) total = add(op, {total, needed(i)});
    return total;
  }

  void mean() {
    const ValueId sum = in_pairs("Add");
    const ValueId count = number(static_cast<float>(node_.inputs.size()));
    finish(add("Div", {sum, add("CastLike", {count, sum})}));
  }

  /// From opset 29 a Gemm's first input may have any rank. The passes assume a matrix, so such a
  /// Gemm becomes a MatMul.
  void gemm_of_any_rank() {
    const auto operand = [&](std::size_t input, std::string_view flag) {
      return node_.flag(flag) ? add("SwapLastAxes", {needed(input)}) : needed(input);
    };
    const auto scaled = [&](ValueId value, std::string_view name) {
      const float factor = node_.attribute(name, 1.0F);
      return factor == 1 ? value : add("Mul", {value, number(factor)});
    };
    const ValueId product =
        scaled(add("MatMul", {operand(0, "transA"), operand(1, "transB")}), "alpha");
    finish(node_.input(2) == no_value ? product : add("Add", {product, scaled(needed(2), "beta")}));
  }

  /// The query heads that share a key head count as one head with more queries.
  void attention() {
    const ValueId query = needed(0);
    const ValueId key = needed(1);
    const auto joined = [&](std::vector<ValueId> parts) {
      return add("Concat", std::move(parts), {{"axis", int64_t{0}}});
    };
    const ValueId grouped =
        add("Reshape", {query, joined({dims(key, 0, 2), integers({-1}), dims(key, 3, 4)})});
    const auto* given = find_attribute<float>(node_.attributes, "scale");
    const ValueId scale =
        given != nullptr
            ? number(*given)
            : add("Reciprocal", {add("Sqrt", {cast(dims(key, 3, 4), DataType::float32)})});
    const ValueId scores = add("MatMul", {add("Mul", {grouped, scale}),
                                          add("Transpose", {key}, {{"perm", Shape{0, 1, 3, 2}}})});
    const ValueId mixed = add("MatMul", {add("Softmax", {scores}), needed(2)});
    finish(add("Reshape", {mixed, joined({dims(query, 0, 3), integers({-1})})}));
  }
};

}  // namespace

void expand(Graph& graph, Node& node, int64_t opset) { Definition(graph, node).run(opset); }

}  // namespace infer
