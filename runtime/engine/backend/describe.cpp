#include "engine/backend/describe.h"

#include <cmath>

namespace infer {
namespace {

std::string activation_name(const Activation& activation) {
  switch (activation.kind) {
    case Activation::Kind::none: break;
    case Activation::Kind::clip:
      if (activation.alpha == 0 && std::isinf(activation.beta)) return "Relu";
      return activation.alpha == 0 && activation.beta == 6 ? "Relu6" : "Clip";
    case Activation::Kind::leaky_relu: return "LeakyRelu";
    case Activation::Kind::hard_sigmoid: return "HardSigmoid";
    case Activation::Kind::hard_swish: return "HardSwish";
    case Activation::Kind::sigmoid: return "Sigmoid";
    case Activation::Kind::swish: return "Swish";
    case Activation::Kind::tanh: return "Tanh";
    case Activation::Kind::gelu:
    case Activation::Kind::gelu_tanh: return "Gelu";
    case Activation::Kind::elu: return activation.beta == 1 ? "Elu" : "Selu";
    case Activation::Kind::softplus: return "Softplus";
    case Activation::Kind::mish: return "Mish";
    case Activation::Kind::erf: return "Erf";
    case Activation::Kind::exp: return "Exp";
    case Activation::Kind::sqrt: return "Sqrt";
    case Activation::Kind::round: return "FakeQuantize";
  }
  return {};
}

std::string window_text(const Axis& y, const Axis& x) {
  std::string text = fmt::format(" {}x{}", y.kernel, x.kernel);
  if (y.stride > 1 || x.stride > 1) {
    text += y.stride == x.stride ? fmt::format("/{}", x.stride)
                                 : fmt::format("/{}x{}", y.stride, x.stride);
  }
  return text;
}

}  // namespace

Plan::Step describe(const Graph& graph, const Node& node, const Work& work) {
  Plan::Step step{.name = node.name, .operation = node.op, .shape = graph.shape(node.outputs[0])};
  const TensorType& output = graph.type(node.outputs[0]);
  step.type = output.quantization || graph.type(node.inputs[0]).quantization || node.dynamic_run > 0
                  ? "int8"
              : output.element == DataType::float32 ? "fp32"
                                                    : to_string(output.element);
  int64_t depth = 0;
  if (const auto* convolution = std::get_if<Convolution>(&work)) {
    step.operation += window_text(convolution->y, convolution->x);
    if (node.input(norm_input) != no_value) step.operation += " + BatchNorm";
    if (node.input(residual_input) != no_value) step.operation += " + Add";
    depth = convolution->group_inputs * convolution->y.kernel * convolution->x.kernel;
  } else if (const auto* pooling = std::get_if<Pooling>(&work)) {
    step.operation += window_text(pooling->y, pooling->x);
  } else if (const auto* product = std::get_if<MatrixProduct>(&work)) {
    depth = product->depth;
  }
  if (node.activation.kind != Activation::Kind::none) {
    step.operation += " + " + activation_name(node.activation);
  }
  step.flops = 2 * static_cast<double>(depth) * static_cast<double>(element_count(step.shape));
  return step;
}

}  // namespace infer
