#include "pictures/vision/prepare/expected_values.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace infer {
namespace {

using Triple = std::array<double, 3>;

/// What the network makes of each channel: (x - centre) / spread.
struct Normalisation {
  Triple centre{0, 0, 0};
  Triple spread{1, 1, 1};

  void subtract(const Triple& amounts, double sign) {
    for (int c = 0; c < 3; ++c) centre[c] += sign * amounts[c] * spread[c];
  }
  void divide(const Triple& divisors, double power) {
    for (int c = 0; c < 3; ++c) spread[c] *= std::pow(divisors[c], power);
  }
};

/// The mean of a constant in each channel.
std::optional<Triple> per_channel(const Graph& graph, ValueId value) {
  const Tensor* tensor = graph.constant(value);
  if (tensor == nullptr || tensor->type() != DataType::float32) return std::nullopt;
  const auto values = tensor->values<float>();
  if (values.size() == 1) return Triple{values[0], values[0], values[0]};
  // Caffe's models subtract a whole mean picture.
  const Shape& shape = tensor->shape();
  const auto channels = std::ranges::find(shape, 3);
  if (channels == shape.end() || values.empty()) return std::nullopt;
  const auto pitch = std::accumulate(channels + 1, shape.end(), int64_t{1}, std::multiplies{});
  Triple means{};
  for (int64_t i = 0; i < std::ssize(values); ++i) means[i / pitch % 3] += values[i];
  for (double& mean : means) mean = 3 * mean / static_cast<double>(values.size());
  return means;
}

/// Adds the effect of `node`, which reads `value`, to `so_far`. Returns false if the node does more
/// than move or normalise values.
bool follow(const Graph& graph, const Node& node, ValueId value, Normalisation& so_far) {
  constexpr std::string_view keep_values[] = {"Squeeze",          "Unsqueeze",   "Cast",
                                              "DequantizeLinear", "Pad",         "Resize",
                                              "QuantizeLinear",   "RoundToHalf", "Transpose"};
  const bool is_first = node.input(0) == value;
  if (std::ranges::count(keep_values, node.op) > 0) return is_first;
  // torchvision's detectors take each picture out of the batch.
  if (node.op == "Split" || node.op == "Gather")
    return is_first && node.outputs.size() == 1 && node.attribute<int64_t>("axis", 0) == 0;
  if (node.op == "BatchNormalization") {
    const auto mean = per_channel(graph, node.input(3));
    const auto variance = per_channel(graph, node.input(4));
    if (mean && variance) {
      so_far.subtract(*mean, 1);
      so_far.divide(*variance, 0.5);
    }
    return false;
  }
  if (node.op != "Add" && node.op != "Sub" && node.op != "Mul" && node.op != "Div") return false;
  const std::optional<Triple> other = per_channel(graph, node.input(is_first ? 1 : 0));
  if (!other) return false;
  if (node.op == "Add" || (node.op == "Sub" && is_first)) {
    so_far.subtract(*other, node.op == "Sub" ? 1 : -1);
  } else if (node.op == "Mul" || (node.op == "Div" && is_first)) {
    so_far.divide(*other, node.op == "Div" ? 1 : -1);
  } else {
    return false;
  }
  return true;
}

Normalisation first_steps(const Graph& graph) {
  Normalisation found;
  ValueId value = graph.inputs[0];
  while (true) {
    const auto reads = [&](const Node& node) {
      return node.op != "Shape" && std::ranges::count(node.inputs, value) > 0;
    };
    if (std::ranges::count_if(graph.nodes, reads) != 1) return found;
    const Node& node = *std::ranges::find_if(graph.nodes, reads);
    if (!follow(graph, node, value, found)) return found;
    value = node.outputs[0];
  }
}

bool all_within(const Triple& values, double least, double most) {
  return std::ranges::all_of(values, [&](double value) { return value >= least && value <= most; });
}

/// Whether the steps are usual ones for pixels that run from 0 to `white`.
bool suits(const Normalisation& steps, double white) {
  const bool is_centred = all_within(steps.centre, 0.35 * white, 0.6 * white);
  const bool is_uncentred = all_within(steps.centre, 0, 0);
  const bool ends_in_levels = all_within(steps.spread, white / 256, white / 254);
  const bool ends_near_one = all_within(steps.spread, 0.15 * white, 1.01 * white);
  if (white == 1)
    return (is_centred && ends_near_one) || ((is_centred || is_uncentred) && ends_in_levels);
  return (is_centred && ends_in_levels) || ((is_centred || is_uncentred) && ends_near_one);
}

Preprocessing from_to(double black, double white) {
  return {.scale = (white - black) / 255,
          .mean = Triple{-black, -black, -black},
          .deviation = Triple{1, 1, 1}};
}

}  // namespace

std::optional<Preprocessing> expected_values(const Graph& graph, const PictureInput& input) {
  const Normalisation steps = first_steps(graph);
  for (const double white : {255.0, 1.0}) {
    if (!suits(steps, white)) continue;
    Preprocessing values = from_to(0, white);
    // Photographs hold more red than blue: ImageNet's means are 0.485 and 0.406.
    if (steps.centre[2] - steps.centre[0] > 0.05 * white)
      values.channels = Preprocessing::Channels::bgr;
    return values;
  }
  if (input.type != DataType::int8) return std::nullopt;
  const double step = input.quantization.scale;
  for (const auto& [black, white] : {std::pair{0.0, 1.0}, {-1.0, 1.0}, {0.0, 255.0}}) {
    if (std::abs(-input.quantization.zero * step - black) < 2 * step &&
        std::abs((255 - input.quantization.zero) * step - white) < 2 * step) {
      return from_to(black, white);
    }
  }
  return std::nullopt;
}

}  // namespace infer
