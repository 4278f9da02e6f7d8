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

/// " 3x3", " 3x3/2" or " 3x7x7/1x2x2".
std::string window_text(std::initializer_list<Axis> axes) {
  std::string kernel;
  std::string strides;
  for (const Axis& axis : axes) {
    kernel += fmt::format("{}{}", kernel.empty() ? ' ' : 'x', axis.kernel);
    strides += fmt::format("{}{}", strides.empty() ? '/' : 'x', axis.stride);
  }
  const int64_t first = axes.begin()->stride;
  if (std::ranges::count(axes, first, &Axis::stride) < std::ssize(axes)) return kernel + strides;
  return first > 1 ? fmt::format("{}/{}", kernel, first) : kernel;
}

int64_t terms_of(const Convolution& work) {
  return work.group_inputs * work.y.kernel * work.x.kernel;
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
    step.operation += window_text({convolution->y, convolution->x});
    if (node.input(norm_input) != no_value) step.operation += " + BatchNorm";
    if (node.input(residual_input) != no_value) step.operation += " + Add";
    depth = terms_of(*convolution);
  } else if (const auto* volume = std::get_if<VolumeConvolution>(&work)) {
    step.operation += window_text({volume->z, volume->plane.y, volume->plane.x});
    if (node.input(residual_input) != no_value) step.operation += " + Add";
    depth = volume->z.kernel * terms_of(volume->plane);
  } else if (const auto* deformed = std::get_if<DeformedConvolution>(&work)) {
    step.operation += window_text({deformed->layer.y, deformed->layer.x});
    depth = terms_of(deformed->layer);
  } else if (const auto* pooling = std::get_if<Pooling>(&work)) {
    step.operation += window_text({pooling->y, pooling->x});
  } else if (const auto* product = std::get_if<MatrixProduct>(&work)) {
    depth = product->depth;
  } else if (const auto* recurrence = std::get_if<Recurrence>(&work)) {
    using Cell = Recurrence::Cell;
    step.operation = recurrence->cell == Cell::lstm  ? "LSTM"
                     : recurrence->cell == Cell::gru ? "GRU"
                                                     : "RNN";
    depth = recurrence->width();
  }
  if (node.activation.kind != Activation::Kind::none) {
    step.operation += " + " + activation_name(node.activation);
  }
  step.flops = 2 * static_cast<double>(depth) * static_cast<double>(element_count(step.shape));
  return step;
}

}  // namespace infer
