#include "ops/registry.h"

#include <algorithm>

#include "ops/families.h"
#include "ops/window.h"

namespace infer {
namespace {

const Operator& operator_of(const Node& node) {
  const auto found = std::ranges::find(operators(), node.op, &Operator::name);
  if (found == operators().end()) refuse("the operator");
  return *found;
}

}  // namespace

std::span<const Operator> operators() {
  // clang-format off
  static const std::vector<Operator> table = {
      {"Add", ops::add},
      {"AveragePool", ops::average_pool,
       {"auto_pad", "ceil_mode", "count_include_pad", "dilations", "kernel_shape", "pads", "strides"},
       check_window},
      {"BatchNormalization", ops::batch_normalization,
       {"epsilon", "momentum", "spatial", "training_mode"}, ops::check_batch_normalization},
      {"Cast", ops::cast, {"round_mode", "saturate", "to"}},
      {"Clip", ops::clip},
      {"Concat", ops::concat, {"axis"}},
      {"ConstantOfShape", ops::constant_of_shape, {"value"}},
      {"Conv", ops::conv, {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"},
       check_window},
      {"DequantizeLinear", ops::dequantize_linear, {"axis"}},
      {"Div", ops::div},
      {"Expand", ops::expand},
      {"Flatten", ops::flatten, {"axis"}},
      {"Gather", ops::gather, {"axis"}},
      {"Gemm", ops::gemm, {"alpha", "beta", "transA", "transB"}},
      {"GlobalAveragePool", ops::global_average_pool},
      {"GlobalMaxPool", ops::global_max_pool},
      {"HardSigmoid", ops::hard_sigmoid, {"alpha", "beta"}},
      {"HardSwish", ops::hard_swish},
      {"Identity", ops::identity},
      {"LeakyRelu", ops::leaky_relu, {"alpha"}},
      {"LogSoftmax", ops::log_softmax, {"axis", "through_last_axis"}},
      {"MatMul", ops::mat_mul},
      {"MaxPool", ops::max_pool,
       {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "storage_order", "strides"},
       check_window},
      {"Mul", ops::mul},
      {"Pad", ops::pad, {"mode"}},
      {"ReduceMean", ops::reduce_mean, {"keepdims", "noop_with_empty_axes"}},
      {"Relu", ops::relu},
      {"Reshape", ops::reshape, {"allowzero"}},
      {"Shape", ops::shape, {"end", "start"}},
      {"Sigmoid", ops::sigmoid},
      {"Slice", ops::slice},
      {"Softmax", ops::softmax, {"axis", "through_last_axis"}},
      {"Split", ops::split, {"axis", "num_outputs"}},
      {"Squeeze", ops::squeeze},
      {"Sub", ops::sub},
      {"Swish", ops::swish, {"alpha"}},
      {"Tanh", ops::tanh},
      {"Transpose", ops::transpose, {"perm"}},
      {"Unsqueeze", ops::unsqueeze},
  };
  // clang-format on
  return table;
}

void check(const Graph& graph, const Node& node) {
  const Operator& op = operator_of(node);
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

std::vector<Tensor> evaluate(const Binding& binding, std::span<const void* const> inputs) {
  std::vector<Tensor> results;
  std::vector<void*> outputs;
  for (const TensorType& type : binding.outputs) {
    outputs.push_back(results.emplace_back(type.element, type.shape).mutable_bytes().data());
  }
  binding.evaluate({inputs, outputs});
  return results;
}

}  // namespace infer
