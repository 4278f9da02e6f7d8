#include "engine/ops/families.h"
#include "engine/ops/reals.h"
#include "engine/ops/window.h"

namespace infer::ops {
namespace {

/// The spatial axes of the weights, once the bias and the attributes are found to agree with them.
Shape kernel_of(const Call& call, int64_t outputs, std::size_t bias = bias_input) {
  const Shape& weights = call.shape(weights_input);
  Shape kernel(weights.begin() + 2, weights.end());
  require(call.node.attribute("kernel_shape", kernel) == kernel,
          "kernel_shape does not match the weights {}", shape_text(weights));
  require(!call.has(bias) || call.float_shape(bias) == Shape{outputs},
          "the bias must have {} elements", outputs);
  return kernel;
}

/// The number of groups. Throws unless the weights match the input's channels.
int64_t groups_of(const Call& call, const FeatureMap& input, bool transposed) {
  const Shape& weights = call.real_shape(weights_input);
  const auto groups = call.node.attribute<int64_t>("group", 1);
  require(std::ssize(weights) == call.rank() && element_count(weights) > 0 && groups > 0 &&
              weights[0] % groups == 0 &&
              (transposed ? weights[0] : weights[1] * groups) == input.channels,
          "weights {} with group = {} do not fit an input {} of {} channels", shape_text(weights),
          groups, shape_text(call.shape()), input.channels);
  return groups;
}

}  // namespace

// The weights are [outputs, inputs / groups, height, width] in either layout.
Binding conv(const Call& call) {
  const FeatureMap input = FeatureMap::input_of(call);
  const int64_t groups = groups_of(call, input, false);
  const Shape& weights = call.shape(weights_input);
  const Shape kernel = kernel_of(call, weights[0]);
  const Window window = Window::of(call, input, kernel);
  const FeatureMap output = input.output(call, weights[0], window.extent(&Axis::output));
  FeatureMap residual = output;
  if (call.has(residual_input)) {
    require(call.real_shape(residual_input) == output.type().shape,
            "the residual does not match the output");
    residual.pitch = call.graph.pitch(call.node.inputs[residual_input]);
  }
  const std::optional<FlatWindow> flat = window.flattened(input.batch);
  const auto& [depth, down, across] = window.axes;
  const FlatWindow planes =
      flat.value_or(FlatWindow{input.batch * depth.output, down, across, depth.output});
  const Convolution work{.batch = planes.batch,
                         .y = planes.y,
                         .x = planes.x,
                         .groups = groups,
                         .group_inputs = weights[1],
                         .group_outputs = weights[0] / groups,
                         .input_pitch = input.pitch,
                         .output_pitch = output.pitch,
                         .residual_pitch = residual.pitch,
                         .activation = call.node.activation,
                         .rounds_sums = call.node.sum_quantization.has_value(),
                         .sum_quantization = call.node.sum_quantization.value_or(Quantization{}),
                         .norm_quantization = call.node.norm_quantization,
                         .dynamic_rows = call.node.dynamic_run / input.channels,
                         .planes = planes.planes};
  const TensorType type = call.real_output(output.type().shape);
  const Reals x(call.type());
  const Reals w(call.type(weights_input));
  const Reals r(call.has(residual_input) ? call.type(residual_input) : type);
  const Reals y(type);

  const auto evaluate = [=, taps = element_count(kernel)](const Operands& data) {
    output.for_each([&](int64_t image, int64_t channel, const Point& at) {
      double sum = data.in(bias_input) != nullptr ? data.in(bias_input)[channel] : 0;
      const int64_t first_input = channel / work.group_outputs * work.group_inputs;
      const int64_t filter = channel * work.group_inputs * taps;
      window.for_each_tap(at, [&](int64_t tap, const Point& source) {
        for (int64_t i = 0; i < work.group_inputs; ++i) {
          sum += double{x.load(data.inputs[0], input.offset(image, first_input + i, source))} *
                 w.load(data.inputs[weights_input], filter + i * taps + tap);
        }
      });
      if (const float* norm = data.in(norm_input)) {
        sum = level_of(static_cast<float>(sum), work.norm_quantization) *
              work.norm_quantization.scale;
        sum = sum * norm[channel] + norm[output.channels + channel];
      }
      if (work.rounds_sums) {
        sum =
            level_of(static_cast<float>(sum), work.sum_quantization) * work.sum_quantization.scale;
      }
      if (const void* added = data.in<void>(residual_input)) {
        sum += r.load(added, residual.offset(image, channel, at));
      }
      y.store(data.outputs[0], output.offset(image, channel, at),
              activate(work.activation, static_cast<float>(sum)));
    });
  };
  if (!input.suits_kernels()) return {{type}, Plain{}, evaluate};
  return {{type}, flat ? Work(work) : VolumeConvolution{depth, work}, evaluate};
}

// The offsets and the mask are in the same layout as the input.
Binding deform_conv(const Call& call) {
  using Deformed = DeformedConvolution;
  if (call.float_shape().size() != 4) refuse("data of {} axes", call.rank());
  const FeatureMap input = FeatureMap::input_of(call);
  const int64_t groups = groups_of(call, input, false);
  const Shape& weights = call.float_shape(weights_input);
  const Shape kernel = kernel_of(call, weights[0], Deformed::bias_input);
  const Window window = Window::of(call, input, kernel);
  const FeatureMap output = input.output(call, weights[0], window.extent(&Axis::output));
  const auto offset_groups = call.node.attribute<int64_t>("offset_group", 1);
  require(offset_groups > 0 && input.channels % offset_groups == 0,
          "offset_group = {} does not divide {} channels", offset_groups, input.channels);

  const int64_t taps = element_count(kernel);
  const auto map_of = [&](std::size_t index, std::string_view name, int64_t channels) {
    const FeatureMap map{input.layout, input.batch, channels, 2, output.extent, channels};
    require(!call.has(index) || call.float_shape(index) == map.type().shape, "the {} must be {}",
            name, map.type().text());
    return map;
  };
  require(call.has(Deformed::offsets_input), "the offsets are missing");
  const FeatureMap offsets = map_of(Deformed::offsets_input, "offsets", 2 * offset_groups * taps);
  const FeatureMap mask = map_of(Deformed::mask_input, "mask", offset_groups * taps);
  const Convolution layer{.batch = input.batch,
                          .y = window.axes[1],
                          .x = window.axes[2],
                          .groups = groups,
                          .group_inputs = weights[1],
                          .group_outputs = weights[0] / groups,
                          .input_pitch = input.pitch,
                          .output_pitch = output.pitch,
                          .activation = call.node.activation};

  const auto evaluate = [=](const Operands& data) {
    const float* bias = data.in(Deformed::bias_input);
    const float* moves = data.in(Deformed::offsets_input);
    const float* factors = data.in(Deformed::mask_input);
    output.for_each([&](int64_t image, int64_t channel, const Point& at) {
      double sum = bias != nullptr ? bias[channel] : 0;
      const float* weight = data.in(weights_input) + channel * layer.group_inputs * taps;
      const int64_t first = channel / layer.group_outputs * layer.group_inputs;
      for (int64_t source = first; source < first + layer.group_inputs; ++source) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          const int64_t index = source / (input.channels / offset_groups) * taps + tap;
          const PointTaps rows = Deformed::taps(
              layer.y, at[1], tap / layer.x.kernel, moves[offsets.offset(image, 2 * index, at)],
              factors != nullptr ? factors[mask.offset(image, index, at)] : 1);
          const PointTaps columns = Deformed::taps(layer.x, at[2], tap % layer.x.kernel,
                                                   moves[offsets.offset(image, 2 * index + 1, at)]);
          sum += *weight++ * input.sample(data.in(), image, source, rows, columns);
        }
      }
      data.out()[output.offset(image, channel, at)] =
          activate(layer.activation, static_cast<float>(sum));
    });
  };
  return {{output.type()},
          input.suits_kernels() ? Work(Deformed{layer, offset_groups}) : Plain{},
          evaluate};
}

Window conv_transpose_window(const Call& call) {
  const FeatureMap input = FeatureMap::input_of(call);
  const int64_t groups = groups_of(call, input, true);
  return Window::transposed(call, input, kernel_of(call, groups * call.shape(weights_input)[1]));
}

// The weights are [inputs, outputs / groups, height, width]. Each input is spread over the outputs
// that a convolution would have gathered it from.
Binding conv_transpose(const Call& call) {
  const FeatureMap input = FeatureMap::input_of(call);
  const int64_t groups = groups_of(call, input, true);
  const int64_t group_inputs = input.channels / groups;
  const int64_t group_outputs = call.shape(weights_input)[1];
  const Window window = conv_transpose_window(call);
  const FeatureMap output = input.output(call, groups * group_outputs, window.extent(&Axis::input));
  const int64_t taps = element_count(window.extent(&Axis::kernel));

  const auto evaluate = [=](const Operands& data) {
    output.for_each([&](int64_t image, int64_t channel, const Point& at) {
      const float* bias = data.in(bias_input);
      data.out()[output.offset(image, channel, at)] = bias != nullptr ? bias[channel] : 0;
    });
    input.for_each([&](int64_t image, int64_t channel, const Point& at) {
      const float value = data.in()[input.offset(image, channel, at)];
      const int64_t first_output = channel / group_inputs * group_outputs;
      const float* filter = data.in(weights_input) + channel * group_outputs * taps;
      window.for_each_tap(at, [&](int64_t tap, const Point& target) {
        for (int64_t i = 0; i < group_outputs; ++i) {
          data.out()[output.offset(image, first_output + i, target)] +=
              value * filter[i * taps + tap];
        }
      });
    });
  };
  return {{output.type()}, Plain{}, evaluate};
}

}  // namespace infer::ops
