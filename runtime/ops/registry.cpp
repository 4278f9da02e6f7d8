#include "ops/registry.h"

#include <algorithm>
#include <limits>

#include "ops/families.h"
#include "ops/window.h"

namespace infer {
namespace {

constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

const Operator& operator_of(const Node& node) {
  const auto found = std::ranges::find(operators(), node.op, &Operator::name);
  if (found == operators().end()) refuse("the operator");
  return *found;
}

}  // namespace

std::span<const Operator> operators() {
  // clang-format off
  static const std::vector<Operator> table = {
      {"Add", ops::add, 2},
      {"AveragePool", ops::average_pool, 1,
       {"auto_pad", "ceil_mode", "count_include_pad", "dilations", "kernel_shape", "pads",
        "strides"}, check_window},
      {"BatchNormalization", ops::batch_normalization, 5,
       {"epsilon", "momentum", "spatial", "training_mode"}, ops::check_batch_normalization},
      {"Cast", ops::cast, 1, {"round_mode", "saturate", "to"}},
      {"Clip", ops::clip, 3},
      {"Concat", ops::concat, any_number, {"axis"}},
      {"ConstantOfShape", ops::constant_of_shape, 1, {"value"}},
      {"Conv", ops::conv, 3, {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"},
       check_window},
      {"DequantizeLinear", ops::dequantize_linear, 3, {"axis"}},
      {"Div", ops::div, 2},
      {"Expand", ops::expand, 2},
      {"Flatten", ops::flatten, 1, {"axis"}},
      {"Gather", ops::gather, 2, {"axis"}},
      {"Gemm", ops::gemm, 3, {"alpha", "beta", "transA", "transB"}},
      {"GlobalAveragePool", ops::global_average_pool, 1},
      {"GlobalMaxPool", ops::global_max_pool, 1},
      {"HardSigmoid", ops::hard_sigmoid, 1, {"alpha", "beta"}},
      {"HardSwish", ops::hard_swish, 1},
      {"Identity", ops::identity, 1},
      {"LeakyRelu", ops::leaky_relu, 1, {"alpha"}},
      {"LogSoftmax", ops::log_softmax, 1, {"axis", "through_last_axis"}},
      {"MatMul", ops::mat_mul, 2},
      {"MaxPool", ops::max_pool, 1,
       {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "storage_order", "strides"},
       check_window},
      {"Mul", ops::mul, 2},
      {"Pad", ops::pad, 4, {"mode"}},
      {"ReduceMean", ops::reduce_mean, 2, {"keepdims", "noop_with_empty_axes"}},
      {"Relu", ops::relu, 1},
      {"Reshape", ops::reshape, 2, {"allowzero"}},
      {"Shape", ops::shape, 1, {"end", "start"}},
      {"Sigmoid", ops::sigmoid, 1},
      {"Slice", ops::slice, 5},
      {"Softmax", ops::softmax, 1, {"axis", "through_last_axis"}},
      {"Split", ops::split, 2, {"axis", "num_outputs"}},
      {"Squeeze", ops::squeeze, 2},
      {"Sub", ops::sub, 2},
      {"Swish", ops::swish, 1, {"alpha"}},
      {"Tanh", ops::tanh, 1},
      {"Transpose", ops::transpose, 1, {"perm"}},
      {"Unsqueeze", ops::unsqueeze, 2},
  };
  // clang-format on
  return table;
}

void check(const Graph& graph, const Node& node) {
  const Operator& op = operator_of(node);
  if (node.inputs.size() > op.max_inputs) refuse("input {}", op.max_inputs);
  for (const auto& [name, value] : node.attributes) {
    if (std::ranges::count(op.attributes, name) == 0) refuse("the attribute '{}'", name);
  }
  if (op.check != nullptr) op.check(graph, node);
}

Binding bind_node(const Graph& graph, const Node& node) {
  Binding binding = operator_of(node).bind({graph, node});
  if (binding.outputs.size() < node.outputs.size()) refuse("output {}", binding.outputs.size());
  for (const TensorType& output : binding.outputs) element_count(output.shape);  // Checks limits.
  return binding;
}

}  // namespace infer
