#include <cmath>
#include <limits>

#include "ops/families.h"
#include "ops/window.h"

namespace infer::ops {
namespace {

/// With ceil_mode a window can reach beyond the padding too. Those taps never count.
int64_t taps_within_padding(const Axis& axis, int64_t output) {
  const int64_t remaining = axis.pad_before + axis.input + axis.pad_after - output * axis.stride;
  return std::min(axis.kernel, divide_up(remaining, axis.dilation));
}

Binding pool(const Call& call, Pooling::Kind kind, const FeatureMap& input, const Shape& kernel) {
  const Window window = Window::of(call.node, input, kernel);
  const FeatureMap output = window.output(call, input, input.channels);
  const Pooling work{.kind = kind,
                     .batch = input.batch,
                     .y = window.y,
                     .x = window.x,
                     .channels = input.channels,
                     .input_pitch = input.pitch,
                     .output_pitch = output.pitch};

  const auto evaluate = [=](const Operands& data) {
    output.for_each([&](int64_t image, int64_t channel, int64_t y, int64_t x) {
      float largest = -std::numeric_limits<float>::infinity();
      double sum = 0;
      int64_t taps = 0;
      window.for_each_tap(y, x, [&](int64_t /*tap*/, int64_t input_y, int64_t input_x) {
        const float value = data.in()[input.offset(image, channel, input_y, input_x)];
        if (value > largest || std::isnan(value)) largest = value;
        sum += value;
        ++taps;
      });
      if (kind == Pooling::Kind::padded_average) {
        taps = taps_within_padding(window.y, y) * taps_within_padding(window.x, x);
      }
      const double mean = sum / static_cast<double>(std::max<int64_t>(taps, 1));
      data.out()[output.offset(image, channel, y, x)] =
          kind == Pooling::Kind::max ? largest : static_cast<float>(mean);
    });
  };
  return {{output.type()}, input.layout == Layout::channels_last ? Work(work) : Plain{}, evaluate};
}

Binding sliding_pool(const Call& call, Pooling::Kind kind) {
  return pool(call, kind, FeatureMap::input_of(call), call.node.attribute("kernel_shape", Shape{}));
}

Binding global_pool(const Call& call, Pooling::Kind kind) {
  const FeatureMap input = FeatureMap::input_of(call);
  return pool(call, kind, input, input.extent);
}

}  // namespace

Binding max_pool(const Call& call) { return sliding_pool(call, Pooling::Kind::max); }

Binding average_pool(const Call& call) {
  return sliding_pool(call, call.node.flag("count_include_pad") ? Pooling::Kind::padded_average
                                                                : Pooling::Kind::average);
}

Binding global_max_pool(const Call& call) { return global_pool(call, Pooling::Kind::max); }

Binding global_average_pool(const Call& call) { return global_pool(call, Pooling::Kind::average); }

}  // namespace infer::ops
