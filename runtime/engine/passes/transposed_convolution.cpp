// At stride s, output `q * s + r` of a transposed convolution sums input `q - t` times tap
// `t * s + r`. So each phase r is an ordinary convolution. All phases run as one, with s times the
// channels, and then they are interleaved.
#include <utility>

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
  Phases y{};
  Phases x{};
};

/// Nothing for a node that is malformed, or whose phases would be nearly all zeros.
std::optional<Filter> filter_of(const Node& node, const Shape& weights) {
  constexpr int64_t most_growth = 16;  // Along an axis.
  const auto groups = node.attribute<int64_t>("group", 1);
  if (weights.size() < 3 || weights.size() > 4 || element_count(weights) == 0 || groups < 1 ||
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
    (i + 1 == axes ? filter.x : filter.y) = phases;
  }
  return filter;
}

/// Its output channels run over groups, the phases of y, those of x, and the old channels.
Tensor phase_weights(const Filter& filter, const Tensor& weights) {
  const auto& [groups, inputs, outputs, y, x] = filter;
  Shape shape{groups * y.stride * x.stride * outputs, inputs, y.taps(), x.taps()};
  const Shape strides = dense_strides(shape);
  if (weights.shape().size() == 3) shape.erase(shape.begin() + 2);
  Tensor result(DataType::float32, shape);
  const std::span<float> to = result.mutable_values<float>();
  std::ranges::fill(to, 0.0F);
  const float* from = weights.values<float>().data();
  const int64_t taps = y.kernel * x.kernel;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t phase = y.phase_of(tap / x.kernel) * x.stride + x.phase_of(tap % x.kernel);
    const int64_t place = y.place_of(tap / x.kernel) * strides[2] + x.place_of(tap % x.kernel);
    const StridedLoop<2> loop(
        {groups, inputs, outputs},
        {Shape{inputs * outputs * taps, outputs * taps, taps},
         Shape{y.stride * x.stride * outputs * strides[0], strides[1], strides[0]}},
        {tap, phase * outputs * strides[0] + place});
    loop.for_each([&](const auto& at) { to[at[1]] = from[at[0]]; });
  }
  return result;
}

Tensor phase_bias(const Filter& filter, const Tensor& bias) {
  std::vector<float> result;
  for (int64_t group = 0; group < filter.groups; ++group) {
    const auto own = bias.values<float>().subspan(group * filter.outputs, filter.outputs);
    for (int64_t phase = 0; phase < filter.y.stride * filter.x.stride; ++phase) {
      result.insert(result.end(), own.begin(), own.end());
    }
  }
  return make_vector(result);
}

/// The padding that makes the phases cover an axis's outputs, and where among them those lie.
struct Cover {
  /// `axis` slides over the output, which is thus its `input`.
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

void expand(Graph& graph, const Node& node) {
  const auto [depth, down, across] = ops::conv_transpose_window({graph, node}).axes;
  const Shape output = graph.shape(node.outputs[0]);
  const Shape weights = graph.shape(node.inputs[phase_weights_input]);
  const bool flat = output.size() == 3;
  const Cover y(down, flat ? 1 : weights[2]);
  const Cover x(across, weights.back());
  const auto groups = node.attribute<int64_t>("group", 1);

  NodeWriter writer(graph, node.name);
  ValueId map = writer.add(
      "Conv", {node.inputs[0], node.inputs[phase_weights_input], node.input(phase_bias_input)},
      {{"group", groups},
       {"pads", flat ? Shape{x.pad_before, x.pad_after}
                     : Shape{y.pad_before, x.pad_before, y.pad_after, x.pad_after}}});
  const int64_t rows = flat ? 1 : graph.shape(map)[2];
  const int64_t columns = graph.shape(map).back();
  map = writer.reshape(
      map, {output[0], groups, down.stride, across.stride, output[1] / groups, rows, columns});
  map = writer.add("Transpose", {map}, {{"perm", Shape{0, 1, 4, 5, 2, 6, 3}}});
  Shape whole = output;
  whole[2] = rows * down.stride;
  whole.back() = columns * across.stride;
  map = writer.reshape(map, whole);
  if (whole != output) {
    const Shape starts = flat ? Shape{0, 0, x.start} : Shape{0, 0, y.start, x.start};
    Shape ends = output;
    for (std::size_t axis = 0; axis < ends.size(); ++axis) ends[axis] += starts[axis];
    writer.add("Slice", {map, writer.integers(starts), writer.integers(ends)});
  }
  writer.finish(node.outputs);
}

/// Takes the new weights' bytes from `budget`, and does nothing if it lacks them.
void add_phase_filter(Graph& graph, Node& node, double& budget) {
  const Tensor* weights = float_constant(graph, node.input(weights_input));
  const auto filter = weights != nullptr ? filter_of(node, weights->shape()) : std::nullopt;
  if (!filter) return;
  const Tensor* bias = float_constant(graph, node.input(bias_input));
  if (node.input(bias_input) != no_value &&
      (bias == nullptr || bias->shape() != Shape{filter->groups * filter->outputs})) {
    return;
  }
  const double bytes =
      static_cast<double>(weights->bytes().size()) * filter->y.growth() * filter->x.growth();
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
