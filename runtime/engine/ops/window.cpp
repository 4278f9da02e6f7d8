#include "engine/ops/window.h"

namespace infer {
namespace {

/// Keeps the products of window attributes far from overflow.
constexpr int64_t max_window_attribute = int64_t{1} << 24;

void check_dimensions(int64_t dimensions) {
  if (dimensions > 3) refuse("a {}-dimensional window", dimensions);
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

std::string auto_pad_of(const Node& node) {
  auto mode = node.attribute<std::string>("auto_pad", "");
  require(mode.empty() || mode == "NOTSET" || mode == "VALID" || mode == "SAME_UPPER" ||
              mode == "SAME_LOWER",
          "auto_pad cannot be '{}'", mode);
  return mode;
}

int64_t reach_of(const Axis& axis) { return (axis.kernel - 1) * axis.dilation + 1; }

/// A window with the node's explicit pads. The output lengths are not yet set.
Window as_written(const Node& node, const FeatureMap& input, const Shape& kernel) {
  const std::size_t count = input.dimensions;
  check_values("kernel_shape", kernel, count, 1);
  const Shape strides = list_attribute(node, "strides", count, 1);
  const Shape dilations = list_attribute(node, "dilations", count, 1);
  const Shape pads =
      auto_pad_of(node) == "VALID" ? Shape(2 * count) : list_attribute(node, "pads", 2 * count, 0);
  Window window;
  for (std::size_t i = 0; i < count; ++i) {
    window.axes[3 - count + i] = {.input = input.extent[3 - count + i],
                                  .kernel = kernel[i],
                                  .stride = strides[i],
                                  .dilation = dilations[i],
                                  .pad_before = pads[i],
                                  .pad_after = pads[count + i]};
  }
  return window;
}

/// Limits the padded input too: a kernel may allocate it, and takes time in proportion to it.
void check_padded_size(const Call& call, const Window& window, int64_t channels) {
  Shape padded{channels};
  for (const Axis& axis : window.axes) {
    padded.push_back(axis.input + std::abs(axis.pad_before) + std::abs(axis.pad_after));
  }
  about("the padded input", [&] { check_size({DataType::float32, padded}, call.graph.limits); });
}

void slide(Axis& axis, const std::string& auto_pad, bool ceil_mode) {
  const int64_t reach = reach_of(axis);
  if (auto_pad.starts_with("SAME")) {
    const int64_t last_start = (divide_up(axis.input, axis.stride) - 1) * axis.stride;
    const int64_t total = std::max<int64_t>(0, last_start + reach - axis.input);
    axis.pad_before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
    axis.pad_after = total - axis.pad_before;
  }

  const bool round_up = ceil_mode && auto_pad != "VALID";
  const int64_t padded = axis.input + axis.pad_before + axis.pad_after;
  const int64_t room = padded - reach + (round_up ? axis.stride - 1 : 0);
  require(room >= 0, "a window of {} does not fit an input of {}", reach, padded);
  axis.output = room / axis.stride + 1;
  // Rounding up may not add a window that starts beyond the input.
  if (round_up && (axis.output - 1) * axis.stride >= axis.input + axis.pad_before) --axis.output;
}

/// Two neighbouring axes as one, if each output reads only its own pixel of them, or all pixels.
std::optional<Axis> joined_axes(const Axis& outer, const Axis& inner) {
  const auto is_whole = [](const Axis& axis) {
    return axis.kernel == axis.input && axis.dilation == 1 && axis.output == 1 &&
           axis.pad_before == 0 && axis.pad_after == 0;
  };
  const int64_t pixels = outer.input * inner.input;
  if (is_identity(outer) && is_identity(inner)) return Axis{.input = pixels, .output = pixels};
  if (is_whole(outer) && is_whole(inner)) return Axis{.input = pixels, .kernel = pixels};
  return std::nullopt;
}

}  // namespace

FeatureMap FeatureMap::input_of(const Call& call) {
  const Shape& shape = call.real_shape();
  require(shape.size() >= 3, "the input {} has no spatial axis", shape_text(shape));
  check_dimensions(call.rank() - 2);
  const bool last = call.node.layout == Layout::channels_last;
  FeatureMap map{.layout = call.node.layout,
                 .batch = shape[0],
                 .channels = last ? shape.back() : shape[1],
                 .dimensions = call.rank() - 2,
                 .pitch = call.graph.pitch(call.node.inputs[0])};
  std::copy_n(shape.begin() + (last ? 1 : 2), map.dimensions, map.extent.end() - map.dimensions);
  require(map.channels > 0 && map.pixels() > 0, "the input {} is empty", shape_text(shape));
  return map;
}

FeatureMap FeatureMap::output(const Call& call, int64_t count, const Point& size) const {
  return {layout, batch, count, dimensions, size, call.output_pitch(count)};
}

TensorType FeatureMap::type() const {
  Shape shape(extent.end() - dimensions, extent.end());
  shape.insert(layout == Layout::channels_last ? shape.end() : shape.begin(), channels);
  shape.insert(shape.begin(), batch);
  return {DataType::float32, shape};
}

double FeatureMap::sample(const float* data, int64_t image, int64_t channel, const PointTaps& rows,
                          const PointTaps& columns) const {
  double sum = 0;
  for (const Tap& y : rows) {
    for (const Tap& x : columns) {
      sum += double{y.weight} * x.weight * data[offset(image, channel, {0, y.index, x.index})];
    }
  }
  return sum;
}

std::optional<FlatWindow> Window::flattened(int64_t batch) const {
  const auto& [z, y, x] = axes;
  if (is_identity(z)) {
    // A pointwise layer keeps one image for each volume, so that it can fuse with a gate.
    if (is_identity(y) && is_identity(x)) return FlatWindow{batch, joined_axes(z, y).value(), x};
    return FlatWindow{batch * z.input, y, x, z.input};
  }
  if (const auto plane = joined_axes(y, x)) return FlatWindow{batch, z, *plane};
  return std::nullopt;
}

Window Window::of(const Call& call, const FeatureMap& input, const Shape& kernel) {
  Window window = as_written(call.node, input, kernel);
  for (Axis& axis : window.axes) slide(axis, auto_pad_of(call.node), call.node.flag("ceil_mode"));
  check_padded_size(call, window, input.channels);
  return window;
}

Window Window::transposed(const Call& call, const FeatureMap& input, const Shape& kernel) {
  Window window = as_written(call.node, input, kernel);
  const std::size_t count = input.dimensions;
  const std::string auto_pad = auto_pad_of(call.node);
  const Shape extra = list_attribute(call.node, "output_padding", count, 0);
  Shape wanted = call.node.attribute("output_shape", Shape{});
  if (wanted.size() == count + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty()) check_values("output_shape", wanted, count, 1);

  for (std::size_t i = 0; i < count; ++i) {
    Axis& axis = window.axes[3 - count + i];
    axis.output = axis.input;
    const int64_t strided = element_count({{axis.output, axis.stride}});
    const int64_t whole = strided - axis.stride + reach_of(axis) + extra[i];
    if (!wanted.empty() || auto_pad.starts_with("SAME")) {
      // If the wanted output is longer than `whole`, the extra length goes at its end.
      const int64_t total = whole - (wanted.empty() ? strided : wanted[i]);
      axis.pad_before =
          std::max<int64_t>(auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2, 0);
      axis.pad_after = total - axis.pad_before;
    }
    axis.input = whole - axis.pad_before - axis.pad_after;
    require(axis.input > 0, "the pads leave nothing of an output of {}", whole);
  }
  check_padded_size(call, window, 1);
  return window;
}

void check_window(const Graph& graph, const Node& node) {
  const Tensor* weights = graph.constant(node.input(weights_input));
  check_dimensions(weights != nullptr ? std::ssize(weights->shape()) - 2
                                      : std::ssize(node.attribute("kernel_shape", Shape{})));
}

}  // namespace infer
