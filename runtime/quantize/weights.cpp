#include "quantize/weights.h"

#include <cmath>
#include <numeric>

namespace infer::quantize {
namespace {

constexpr float largest_level = 127;

/// Large enough that its product with any input's scale is a normal float.
constexpr float least_scale = 1e-18F;

/// Leaves most of an int32 to the products that are added to the bias.
constexpr float largest_bias_level = 0x1p28F;

/// Rounds the taps of one window so that their errors cancel. Neighbouring pixels are alike, so the
/// error in the sum of the taps matters more than the error in each tap.
void round_window(std::span<const float> exact, std::span<float> levels) {
  float excess = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    levels[i] = std::nearbyint(exact[i]);
    excess += levels[i] - exact[i];
  }
  for (std::size_t moves = 1; moves < exact.size() && std::abs(excess) > 0.5F; ++moves) {
    const float step = std::copysign(1.0F, excess);
    std::size_t farthest = 0;
    for (std::size_t i = 1; i < exact.size(); ++i) {
      if ((levels[i] - exact[i]) * step > (levels[farthest] - exact[farthest]) * step) farthest = i;
    }
    levels[farthest] -= step;
    excess -= step;
  }
}

}  // namespace

IntegerLayer quantize_weights(const Graph& graph, const Layer& layer,
                              std::span<const Channel> input, Quantization quantization) {
  const Node& node = graph.nodes[layer.node];
  const Tensor& original = *graph.constant(node.inputs[weights_input]);
  const std::span<const float> weights = original.values<float>();
  const Tensor* biases = graph.constant(node.input(bias_input));
  IntegerLayer result{layer, Tensor(DataType::int8, original.shape()), {}, {}};
  const std::span<std::int8_t> integers = result.weights.mutable_values<std::int8_t>();
  // A tensor that layers read along different axes was measured along only one.
  const bool has_means = std::ssize(input) == layer.groups * layer.inputs;

  std::vector<float> exact;
  std::vector<float> levels(layer.inputs * layer.taps);
  for (int64_t output = 0; output < layer.outputs; ++output) {
    double bias = biases != nullptr ? biases->values<float>()[output] : 0;
    exact.clear();
    layer.for_each_weight(output, [&](int64_t i, int64_t) { exact.push_back(weights[i]); });
    // Batch norms leave dead channels, whose tiny weights would make the bias overflow.
    float scale = static_cast<float>(std::abs(bias)) / quantization.scale / largest_bias_level;
    for (const float weight : exact) scale = std::max(scale, std::abs(weight) / largest_level);
    scale = std::max(scale, least_scale);
    for (float& weight : exact) weight = std::clamp(weight / scale, -largest_level, largest_level);
    for (int64_t first = 0; first < std::ssize(exact); first += layer.taps) {
      round_window(std::span(exact).subspan(first, layer.taps),
                   std::span(levels).subspan(first, layer.taps));
    }
    auto level = levels.begin();
    layer.for_each_weight(output, [&](int64_t i, int64_t channel) {
      integers[i] = static_cast<std::int8_t>(*level++);
      if (has_means) bias -= (integers[i] * double{scale} - weights[i]) * input[channel].mean;
    });
    result.scales.push_back(scale);
    result.bias.push_back(static_cast<float>(bias));
  }
  return result;
}

}  // namespace infer::quantize
