#include <cmath>
#include <limits>
#include <optional>
#include <tuple>

#include "engine/ops/families.h"
#include "engine/ops/reals.h"
#include "engine/ops/window.h"

namespace infer::ops {
namespace {

/// A window over the node's input, and the map that it gives.
struct Pool {
  FeatureMap input;
  Window window;
  FeatureMap output;
  TensorType type;  ///< Of the output.
  Reals from;
  Reals to;

  static Pool of(const Call& call) {
    const FeatureMap input = FeatureMap::input_of(call);
    const Shape whole(input.extent.end() - input.dimensions, input.extent.end());
    const Window window = Window::of(
        call, input,
        call.node.op.starts_with("Global") ? whole : call.node.attribute("kernel_shape", Shape{}));
    const FeatureMap output = input.output(call, input.channels, window.extent(&Axis::output));
    const TensorType type = call.real_output(output.type().shape);
    return {input, window, output, type, Reals(call.type()), Reals(type)};
  }

  [[nodiscard]] Work work(Pooling::Kind kind) const {
    const std::optional<FlatWindow> flat = window.flattened(input.batch);
    if (!input.suits_kernels() || !flat) return Plain{};
    return Pooling{.kind = kind,
                   .batch = flat->batch,
                   .y = flat->y,
                   .x = flat->x,
                   .channels = input.channels,
                   .input_pitch = input.pitch,
                   .output_pitch = output.pitch};
  }

  /// With ceil_mode a window can reach beyond the padding too. Those taps never count.
  [[nodiscard]] int64_t taps_within_padding(const Point& at) const {
    int64_t taps = 1;
    for (std::size_t i = 0; i < at.size(); ++i) {
      const Axis& axis = window.axes[i];
      const int64_t remaining = axis.pad_before + axis.input + axis.pad_after - at[i] * axis.stride;
      taps *= std::min(axis.kernel, divide_up(remaining, axis.dilation));
    }
    return taps;
  }
};

}  // namespace

// The second output counts positions in ONNX's layout, or with the spatial axes reversed.
Binding max_pool(const Call& call) {
  const Pool pool = Pool::of(call);
  const auto evaluate = [pool, reversed = call.node.flag("storage_order")](const Operands& data) {
    const FeatureMap& input = pool.input;
    pool.output.for_each([&](int64_t image, int64_t channel, const Point& at) {
      float largest = -std::numeric_limits<float>::infinity();
      std::optional<Point> winner;
      pool.window.for_each_tap(at, [&](int64_t /*tap*/, const Point& source) {
        const float value = pool.from.load(data.inputs[0], input.offset(image, channel, source));
        if (winner && value <= largest) return;
        if (!std::isnan(largest)) std::tie(largest, winner) = std::pair(value, source);
      });
      const int64_t offset = pool.output.offset(image, channel, at);
      pool.to.store(data.outputs[0], offset, largest);
      if (data.outputs.size() == 1) return;
      const auto [z, y, x] = winner.value_or(Point{});
      data.out<int64_t>(1)[offset] =
          (image * input.channels + channel) * input.pixels() +
          (reversed ? (x * input.extent[1] + y) * input.extent[0] + z : input.pixel({z, y, x}));
    });
  };
  const TensorType& type = pool.type;
  if (call.node.outputs.size() == 1) return {{type}, pool.work(Pooling::Kind::max), evaluate};
  return {{type, {DataType::int64, type.shape}}, Plain{}, evaluate};
}

Binding average_pool(const Call& call) {
  const Pool pool = Pool::of(call);
  const bool padded = call.node.flag("count_include_pad");
  const auto evaluate = [=](const Operands& data) {
    pool.output.for_each([&](int64_t image, int64_t channel, const Point& at) {
      double sum = 0;
      int64_t taps = 0;
      pool.window.for_each_tap(at, [&](int64_t /*tap*/, const Point& source) {
        sum += pool.from.load(data.inputs[0], pool.input.offset(image, channel, source));
        ++taps;
      });
      if (padded) taps = pool.taps_within_padding(at);
      pool.to.store(data.outputs[0], pool.output.offset(image, channel, at),
                    static_cast<float>(sum / static_cast<double>(std::max<int64_t>(taps, 1))));
    });
  };
  return {{pool.type},
          pool.work(padded ? Pooling::Kind::padded_average : Pooling::Kind::average),
          evaluate};
}

Binding lp_pool(const Call& call) {
  const Pool pool = Pool::of(call);
  const auto order = static_cast<double>(call.node.attribute<int64_t>("p", 2));
  require(order > 0, "p cannot be {}", order);
  return {{pool.type}, Plain{}, [=](const Operands& data) {
            pool.output.for_each([&](int64_t image, int64_t channel, const Point& at) {
              double sum = 0;
              pool.window.for_each_tap(at, [&](int64_t /*tap*/, const Point& source) {
                sum +=
                    std::pow(std::abs(data.in()[pool.input.offset(image, channel, source)]), order);
              });
              data.out()[pool.output.offset(image, channel, at)] =
                  static_cast<float>(std::pow(sum, 1 / order));
            });
          }};
}

}  // namespace infer::ops
