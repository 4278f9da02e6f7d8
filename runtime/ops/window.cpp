#include "ops/window.h"

namespace infer {
namespace {

/// Keeps the products of window attributes far from overflow.
constexpr int64_t max_window_attribute = int64_t{1} << 24;

void check_dimensions(int64_t dimensions) {
  if (dimensions > 2) refuse("a {}-dimensional window", dimensions);
}

void check_values(std::string_view name, const Shape& values, std::size_t count, int64_t least) {
  require(values.size() == count, "{} has {} values, not {}", name, values.size(), count);
  for (const int64_t value : values) {
    require(value >= least && value <= max_window_attribute, "{} cannot hold {}", name, value);
  }
}

Shape list_attribute(const Node& node, std::string_view name, std::size_t count, int64_t least) {
  Shape values = node.attribute(name, Shape(count, least));
  check_values(name, values, count, least);
  return values;
}

/// Completes an axis whose input, kernel, stride, dilation and explicit pads are set.
void slide(Axis& axis, const std::string& auto_pad, bool ceil_mode) {
  const int64_t reach = (axis.kernel - 1) * axis.dilation + 1;
  if (auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER") {
    const int64_t last_start = (divide_up(axis.input, axis.stride) - 1) * axis.stride;
    const int64_t total = std::max<int64_t>(0, last_start + reach - axis.input);
    axis.pad_before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
    axis.pad_after = total - axis.pad_before;
  } else if (auto_pad == "VALID") {
    axis.pad_before = axis.pad_after = 0;
  } else {
    require(auto_pad == "NOTSET" || auto_pad.empty(), "auto_pad cannot be '{}'", auto_pad);
  }

  const bool round_up = ceil_mode && auto_pad != "VALID";
  const int64_t padded = axis.input + axis.pad_before + axis.pad_after;
  const int64_t room = padded - reach + (round_up ? axis.stride - 1 : 0);
  require(room >= 0, "a window of {} does not fit an input of {}", reach, padded);
  axis.output = room / axis.stride + 1;
  // Rounding up may not add a window that starts beyond the input.
  if (round_up && (axis.output - 1) * axis.stride >= axis.input + axis.pad_before) --axis.output;
}

}  // namespace

FeatureMap FeatureMap::input_of(const Call& call) {
  const Shape& shape = call.float_shape();
  require(shape.size() >= 3, "the input {} has no spatial axis", shape_text(shape));
  check_dimensions(call.rank() - 2);
  const bool last = call.node.layout == Layout::channels_last;
  FeatureMap map{.layout = call.node.layout,
                 .batch = shape[0],
                 .channels = last ? shape.back() : shape[1],
                 .extent = Shape(shape.begin() + (last ? 1 : 2), shape.end() - (last ? 1 : 0)),
                 .pitch = call.graph.pitch(call.node.inputs[0])};
  require(map.channels > 0 && element_count(map.extent) > 0, "the input {} is empty",
          shape_text(shape));
  return map;
}

TensorType FeatureMap::type() const {
  Shape shape = extent;
  shape.insert(layout == Layout::channels_last ? shape.end() : shape.begin(), channels);
  shape.insert(shape.begin(), batch);
  return {DataType::float32, shape};
}

Window Window::of(const Node& node, const FeatureMap& input, const Shape& kernel) {
  const std::size_t count = input.extent.size();
  check_values("kernel_shape", kernel, count, 1);
  const Shape strides = list_attribute(node, "strides", count, 1);
  const Shape dilations = list_attribute(node, "dilations", count, 1);
  const Shape pads = list_attribute(node, "pads", 2 * count, 0);

  Window window;
  for (std::size_t i = 0; i < count; ++i) {
    Axis& axis = i + 1 == count ? window.x : window.y;
    axis = {.input = input.extent[i],
            .kernel = kernel[i],
            .stride = strides[i],
            .dilation = dilations[i],
            .pad_before = pads[i],
            .pad_after = pads[count + i]};
    slide(axis, node.attribute<std::string>("auto_pad", "NOTSET"), node.flag("ceil_mode"));
  }
  return window;
}

FeatureMap Window::output(const Call& call, const FeatureMap& input, int64_t channels) const {
  return {.layout = input.layout,
          .batch = input.batch,
          .channels = channels,
          .extent = input.extent.size() == 2 ? Shape{y.output, x.output} : Shape{x.output},
          .pitch = call.output_pitch(channels)};
}

void check_window(const Graph& graph, const Node& node) {
  const Tensor* weights = graph.constant(node.input(weights_input));
  check_dimensions(weights != nullptr ? std::ssize(weights->shape()) - 2
                                      : std::ssize(node.attribute("kernel_shape", Shape{})));
}

}  // namespace infer
