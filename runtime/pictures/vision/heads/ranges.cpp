#include "pictures/vision/heads/ranges.h"

#include <algorithm>
#include <cmath>

namespace infer {
namespace {

constexpr std::string_view movers[] = {
    "Cast",   "CastLike", "DequantizeLinear", "Expand",    "Flatten",
    "Gather", "Identity", "QuantizeLinear",   "Reshape",   "RoundToHalf",
    "Slice",  "Split",    "Squeeze",          "Transpose", "Unsqueeze"};
constexpr std::string_view averagers[] = {
    "AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool",
    "ReduceMax",   "ReduceMean",        "ReduceMin",     "Resize"};

bool is_among(const Node& node, std::span<const std::string_view> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

}  // namespace

bool only_moves(const Node& node) { return is_among(node, movers); }

ValueRanges::ValueRanges(const Graph& graph)
    : graph_(graph), producers_(graph.values.size()), known_(graph.values.size(), {NAN}) {
  for (const Node& node : graph.nodes) {
    const Known range = range_of(node);
    for (const ValueId output : node.outputs) {
      producers_[output] = &node;
      known_[output] = range;
    }
  }
}

const Node* ValueRanges::source(ValueId value) const {
  const Node* node = value != no_value ? producers_[value] : nullptr;
  while (node != nullptr && only_moves(*node)) node = producers_[node->inputs[0]];
  return node;
}

const Node* ValueRanges::made_by(ValueId value, std::string_view op) const {
  const Node* node = source(value);
  return node != nullptr && node->op == op ? node : nullptr;
}

/// Empty unless the value is a small float constant, or a cast of such a constant.
std::span<const float> ValueRanges::numbers(ValueId value) const {
  const Node* cast = value != no_value ? producers_[value] : nullptr;
  const Tensor* tensor =
      graph_.constant(cast != nullptr && cast->op.starts_with("Cast") ? cast->inputs[0] : value);
  const bool fits = tensor != nullptr && tensor->type() == DataType::float32 &&
                    tensor->bytes().size() < (1U << 16U);
  return fits ? tensor->values<float>() : std::span<const float>();
}

double ValueRanges::lowest(ValueId constant) const {
  const std::span<const float> all = numbers(constant);
  return all.empty() ? NAN : std::ranges::min(all);
}

ValueRanges::Known ValueRanges::operand(ValueId value) const {
  if (lowest(value) >= 0) return {std::ranges::max(numbers(value))};
  return value != no_value ? known_[value] : Known{NAN};
}

/// A `dividend` of no_value stands for 1.
ValueRanges::Known ValueRanges::quotient(ValueId dividend, ValueId divisor) const {
  const Known above = dividend != no_value ? operand(dividend) : Known{1};
  if (std::isnan(above.highest) || std::isnan(operand(divisor).highest)) return {NAN};
  if (lowest(divisor) > 0) return {above.highest / lowest(divisor), above.is_independent};
  const auto is_dividend = [&](ValueId value) {
    return source(value) != nullptr && source(value) == source(dividend);
  };
  if (const Node* sum = made_by(divisor, "ReduceSum");
      sum != nullptr && is_dividend(sum->inputs[0]))
    return {1};
  if (const Node* sum = made_by(divisor, "Add")) {
    const double least = std::fmax(lowest(sum->inputs[0]), lowest(sum->inputs[1]));
    if (std::ranges::any_of(sum->inputs, is_dividend)) return {1, true};
    if (least > 0) return {above.highest / least, true};
  }
  return {HUGE_VAL};
}

ValueRanges::Known ValueRanges::range_of(const Node& node) const {
  const std::string& op = node.op;
  if (op == "Softmax") return {1};
  if (op == "Sigmoid") return {1, true};
  if (only_moves(node) || is_among(node, averagers)) return operand(node.input(0));
  if (op == "Softplus") return {HUGE_VAL};
  if (op == "Relu" || op == "Abs") {
    const Known before = operand(node.input(0));
    return std::isnan(before.highest) ? Known{HUGE_VAL} : before;
  }
  if (op == "Exp") {
    const Node* difference = made_by(node.inputs[0], "Sub");
    const Node* logarithm = difference != nullptr ? made_by(difference->inputs[1], "Log") : nullptr;
    const bool is_normalised =
        made_by(node.inputs[0], "LogSoftmax") != nullptr ||
        (difference != nullptr && made_by(difference->inputs[1], "ReduceLogSumExp") != nullptr) ||
        (logarithm != nullptr && made_by(logarithm->inputs[0], "ReduceSum") != nullptr);
    return {is_normalised ? 1 : HUGE_VAL};
  }
  if (op == "Div") return quotient(node.input(0), node.input(1));
  if (op == "Reciprocal") return quotient(no_value, node.input(0));
  constexpr std::string_view others[] = {"Add", "Clip", "Concat",    "Max",
                                         "Min", "Mul",  "ReduceSum", "Sub"};
  return is_among(node, others) ? range_of_combination(node) : Known{NAN};
}

/// For an operator whose range follows from the ranges of its operands.
ValueRanges::Known ValueRanges::range_of_combination(const Node& node) const {
  const std::string& op = node.op;
  const Known a = operand(node.input(0));
  const Known b = operand(node.input(1));
  const bool is_independent = a.is_independent || b.is_independent;
  if (op == "Add") return {a.highest + b.highest, is_independent};
  if (op == "Sub") return {lowest(node.input(0)) >= b.highest ? a.highest : NAN};
  if (op == "ReduceSum") return {a.highest + HUGE_VAL};
  if (op == "Clip") {
    if (std::isnan(a.highest) && std::isnan(b.highest)) return {NAN};
    const double ceiling = node.input(2) != no_value ? operand(node.input(2)).highest : HUGE_VAL;
    return {std::fmin(a.highest, ceiling), a.is_independent};
  }
  if (op == "Mul") {
    for (const std::size_t i : {0, 1}) {
      if (const Node* inverse = made_by(node.input(i), "Reciprocal"))
        return quotient(node.input(1 - i), inverse->inputs[0]);
    }
    return {a.highest * b.highest, is_independent};
  }
  Known widest = a;
  for (const ValueId input : node.inputs) {
    const Known next = operand(input);
    if (std::isnan(next.highest)) return next;
    widest = {std::max(widest.highest, next.highest), widest.is_independent && next.is_independent};
  }
  return widest;
}

}  // namespace infer
