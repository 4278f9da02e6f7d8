// At stride s, output `q * s + r` of a transposed convolution sums input `q - t` times tap
// `t * s + r`. So each phase r is an ordinary convolution. All phases run as one, with s times the
// channels, and then they are interleaved.
#include <utility>

#include "engine/ops/axes.h"
#include "engine/ops/families.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

/// Where a ConvTranspose node keeps its phases' filter, from loading until a plan is made.
constexpr std::size_t phase_weights_input = 3;
constexpr std::size_t phase_bias_input = 4;

struct Phases {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;

  [[nodiscard]] int64_t taps() const { return divide_up((kernel - 1) * dilation + 1, stride); }
  [[nodiscard]] double growth() const {
    return static_cast<double>(taps() * stride) / static_cast<double>(kernel);
  }
  [[nodiscard]] int64_t phase_of(int64_t tap) const { return tap * dilation % stride; }
  [[nodiscard]] int64_t place_of(int64_t tap) const { return taps() - 1 - tap * dilation / stride; }
};

struct Filter {
  int64_t groups = 1;
  int64_t inputs = 1;  ///< In each group.
  int64_t outputs = 1;
  std::vector<Phases> axes{};

  [[nodiscard]] int64_t phases() const {
    int64_t count = 1;
    for (const Phases& axis : axes) count *= axis.stride;
    return count;
  }
};

/// Empty if the node is malformed, or if its phase filters would be nearly all zeros.
std::optional<Filter> filter_of(const Node& node, const Shape& weights) {
  constexpr int64_t most_growth = 16;  // Along an axis.
  const auto groups = node.attribute<int64_t>("group", 1);
  if (weights.size() < 3 || weights.size() > 5 || element_count(weights) == 0 || groups < 1 ||
      weights[0] % groups != 0) {
    return std::nullopt;
  }
  const std::size_t axes = weights.size() - 2;
  const Shape strides = node.attribute("strides", Shape(axes, 1));
  const Shape dilations = node.attribute("dilations", Shape(axes, 1));
  if (strides.size() != axes || dilations.size() != axes) return std::nullopt;
  Filter filter{groups, weights[0] / groups, weights[1]};
  for (std::size_t i = 0; i < axes; ++i) {
    const Phases phases{weights[2 + i], strides[i], dilations[i]};
    if (phases.stride < 1 || phases.stride > most_growth * phases.kernel || phases.dilation < 1 ||
        phases.dilation > most_growth) {
      return std::nullopt;
    }
    filter.axes.push_back(phases);
  }
  return filter;
}

/// Its output channels run over groups, the phases of each axis in turn, and the old channels.
Tensor phase_weights(const Filter& filter, const Tensor& weights) {
  const auto& [groups, inputs, outputs, axes] = filter;
  Shape shape{groups * filter.phases() * outputs, inputs};
  for (const Phases& axis : axes) shape.push_back(axis.taps());
  const Shape strides = dense_strides(shape);
  const Shape old_strides = dense_strides(weights.shape());
  Tensor result(DataType::float32, shape);
  const std::span<float> to = result.mutable_values<float>();
  std::ranges::fill(to, 0.0F);
  const float* from = weights.values<float>().data();
  const int64_t taps = element_count(weights.shape()) / (groups * inputs * outputs);
  for (int64_t tap = 0; tap < taps; ++tap) {
    int64_t phase = 0;
    int64_t place = 0;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const int64_t along = tap / old_strides[2 + i] % axes[i].kernel;
      phase = phase * axes[i].stride + axes[i].phase_of(along);
      place += axes[i].place_of(along) * strides[2 + i];
    }
    const StridedLoop<2> loop(
        {groups, inputs, outputs},
        {Shape{inputs * outputs * taps, outputs * taps, taps},
         Shape{filter.phases() * outputs * strides[0], strides[1], strides[0]}},
        {tap, phase * outputs * strides[0] + place});
    loop.for_each([&](const auto& at) { to[at[1]] = from[at[0]]; });
  }
  return result;
}

Tensor phase_bias(const Filter& filter, const Tensor& bias) {
  std::vector<float> result;
  for (int64_t group = 0; group < filter.groups; ++group) {
    const auto own = bias.values<float>().subspan(group * filter.outputs, filter.outputs);
    for (int64_t phase = 0; phase < filter.phases(); ++phase) {
      result.insert(result.end(), own.begin(), own.end());
    }
  }
  return make_vector(result);
}

/// For one axis: the padding with which the phases cover all outputs, and the position at which the
/// outputs start in the interleaved result.
struct Cover {
  /// `axis` slides over the ConvTranspose's output, so `axis.input` is the length of that output.
  Cover(const Axis& axis, int64_t taps) {
    const int64_t first = axis.pad_before >= 0 ? std::min(axis.pad_before / axis.stride, taps - 1)
                                               : -divide_up(-axis.pad_before, axis.stride);
    const int64_t end = divide_up(std::max<int64_t>(0, axis.pad_before + axis.input), axis.stride);
    pad_before = taps - 1 - first;
    pad_after = std::max<int64_t>(0, std::max(end, first + 1) - axis.output);
    start = axis.pad_before - first * axis.stride;
  }

  int64_t pad_before;
  int64_t pad_after;
  int64_t start;
};

/// Spreads the phases, which are channels of `map`, over the spatial axes.
ValueId interleave_phases(Graph& graph, NodeWriter& writer, ValueId map, std::span<const Axis> axes,
                          int64_t groups) {
  Shape whole = graph.shape(map);
  // Images, groups, the phases of each axis, channels, and the axes. A volume would have more axes
  // than a tensor may, so there the images and the groups share one.
  Shape split = axes.size() < 3 ? Shape{whole[0], groups} : Shape{whole[0] * groups};
  const int64_t first_phase = std::ssize(split);
  const int64_t channel = first_phase + std::ssize(axes);
  Shape order = all_axes(first_phase);
  order.push_back(channel);
  for (const Axis& axis : axes) {
    split.push_back(axis.stride);
    whole[1] /= axis.stride;
  }
  split.push_back(whole[1] / groups);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    split.push_back(whole[2 + i]);
    whole[2 + i] *= axes[i].stride;
    order.insert(order.end(), {channel + 1 + i, first_phase + i});
  }
  return writer.reshape(writer.add("Transpose", {writer.reshape(map, split)}, {{"perm", order}}),
                        whole);
}

void expand(Graph& graph, const Node& node) {
  const Window window = ops::conv_transpose_window({graph, node});
  const Shape output = graph.shape(node.outputs[0]);
  const Shape weights = graph.shape(node.inputs[phase_weights_input]);
  const auto axes = std::span(window.axes).last(output.size() - 2);
  const auto groups = node.attribute<int64_t>("group", 1);
  Shape pads(2 * axes.size());
  Shape starts(output.size());
  Shape ends = output;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Cover cover(axes[i], weights[2 + i]);
    pads[i] = cover.pad_before;
    pads[axes.size() + i] = cover.pad_after;
    starts[2 + i] = cover.start;
    ends[2 + i] += cover.start;
  }

  NodeWriter writer(graph, node.name);
  const ValueId phases = writer.add(
      "Conv", {node.inputs[0], node.inputs[phase_weights_input], node.input(phase_bias_input)},
      {{"group", groups}, {"pads", pads}});
  const ValueId map = interleave_phases(graph, writer, phases, axes, groups);
  if (graph.shape(map) != output) {
    writer.add("Slice", {map, writer.integers(starts), writer.integers(ends)});
  }
  writer.finish(node.outputs);
}

/// Subtracts the new weights' bytes from `budget`. Does nothing if the budget is too small.
void add_phase_filter(Graph& graph, Node& node, double& budget) {
  const Tensor* weights = float_constant(graph, node.input(weights_input));
  const auto filter = weights != nullptr ? filter_of(node, weights->shape()) : std::nullopt;
  if (!filter) return;
  const Tensor* bias = float_constant(graph, node.input(bias_input));
  if (node.input(bias_input) != no_value &&
      (bias == nullptr || bias->shape() != Shape{filter->groups * filter->outputs})) {
    return;
  }
  auto bytes = static_cast<double>(weights->bytes().size());
  for (const Phases& axis : filter->axes) bytes *= axis.growth();
  if (bytes > budget) return;
  budget -= bytes;
  const Tensor phases = phase_weights(*filter, *weights);
  if (bias != nullptr) {
    node.set_input(phase_bias_input, graph.add_constant(node.name, phase_bias(*filter, *bias)));
  }
  node.set_input(phase_weights_input, graph.add_constant(node.name, phases));
}

}  // namespace

void add_phase_filters(Graph& graph) {
  auto budget = static_cast<double>(graph.limits.folding_bytes);
  for (Node& node : graph.nodes) {
    if (node.op != "ConvTranspose" || !node.refusal.empty()) continue;
    node.refusal = refusal_from(node.title(), [&] { add_phase_filter(graph, node, budget); });
  }
}

void expand_transposed_convolutions(Graph& graph) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (node.op == "ConvTranspose" && node.input(phase_weights_input) != no_value) {
      expand(graph, node);
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
  prune(graph);
}

}  // namespace infer
