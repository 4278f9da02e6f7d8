#include "ops/families.h"
#include "ops/window.h"

namespace infer::ops {

// The weights are [outputs, inputs / groups, height, width] in either layout.
Binding conv(const Call& call) {
  const FeatureMap input = FeatureMap::input_of(call);
  const Shape& weights = call.float_shape(weights_input);
  const auto groups = call.node.attribute<int64_t>("group", 1);
  require(std::ssize(weights) == call.rank() && element_count(weights) > 0 && groups > 0 &&
              weights[0] % groups == 0 && input.channels % groups == 0 &&
              input.channels / groups == weights[1],
          "weights {} with group = {} do not fit an input {} of {} channels", shape_text(weights),
          groups, shape_text(call.shape()), input.channels);
  const Shape kernel(weights.begin() + 2, weights.end());
  require(call.node.attribute("kernel_shape", kernel) == kernel,
          "kernel_shape does not match the weights {}", shape_text(weights));
  require(!call.has(bias_input) || call.float_shape(bias_input) == Shape{weights[0]},
          "the bias must have {} elements", weights[0]);

  const Window window = Window::of(call.node, input, kernel);
  const FeatureMap output = window.output(call, input, weights[0]);
  FeatureMap residual = output;
  if (call.has(residual_input)) {
    require(call.type(residual_input) == output.type(), "the residual does not match the output");
    residual.pitch = call.graph.pitch(call.node.inputs[residual_input]);
  }
  const Convolution work{.batch = input.batch,
                         .y = window.y,
                         .x = window.x,
                         .groups = groups,
                         .group_inputs = weights[1],
                         .group_outputs = weights[0] / groups,
                         .input_pitch = input.pitch,
                         .output_pitch = output.pitch,
                         .residual_pitch = residual.pitch,
                         .activation = call.node.activation};

  const auto evaluate = [=, taps = element_count(kernel)](const Operands& data) {
    output.for_each([&](int64_t image, int64_t channel, int64_t y, int64_t x) {
      double sum = data.in(bias_input) != nullptr ? data.in(bias_input)[channel] : 0;
      const int64_t first_input = channel / work.group_outputs * work.group_inputs;
      const float* filter = data.in(weights_input) + channel * work.group_inputs * taps;
      window.for_each_tap(y, x, [&](int64_t tap, int64_t input_y, int64_t input_x) {
        for (int64_t i = 0; i < work.group_inputs; ++i) {
          sum += double{data.in()[input.offset(image, first_input + i, input_y, input_x)]} *
                 filter[i * taps + tap];
        }
      });
      if (const float* added = data.in(residual_input)) {
        sum += added[residual.offset(image, channel, y, x)];
      }
      data.out()[output.offset(image, channel, y, x)] =
          activate(work.activation, static_cast<float>(sum));
    });
  };
  return {{output.type()}, input.layout == Layout::channels_last ? Work(work) : Plain{}, evaluate};
}

}  // namespace infer::ops
