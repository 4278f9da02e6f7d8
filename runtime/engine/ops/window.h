// What convolutions and pools share: feature maps in either layout, and windows over them.
#pragma once

#include <array>

#include "engine/ops/operator.h"

namespace infer {

/// Depth, height and width. Data with fewer spatial axes uses only the last entries.
using Point = std::array<int64_t, 3>;

/// A batch of feature maps of one to three dimensions.
struct FeatureMap {
  Layout layout = Layout::channels_first;
  int64_t batch = 1;
  int64_t channels = 1;
  int64_t dimensions = 2;
  Point extent{1, 1, 1};
  int64_t pitch = 1;

  /// The first input of `call`.
  static FeatureMap input_of(const Call& call);

  /// The node's first output, given its channels and extent.
  [[nodiscard]] FeatureMap output(const Call& call, int64_t count, const Point& size) const;

  [[nodiscard]] TensorType type() const;
  [[nodiscard]] int64_t pixels() const { return extent[0] * extent[1] * extent[2]; }

  [[nodiscard]] bool suits_kernels() const { return layout == Layout::channels_last; }

  [[nodiscard]] int64_t pixel(const Point& at) const {
    return (at[0] * extent[1] + at[1]) * extent[2] + at[2];
  }

  [[nodiscard]] int64_t offset(int64_t image, int64_t channel, const Point& at) const {
    return layout == Layout::channels_last ? (image * pixels() + pixel(at)) * pitch + channel
                                           : (image * channels + channel) * pixels() + pixel(at);
  }

  /// The weighted sum of these pixels of one channel of a 2-D map, whose elements are `data`.
  [[nodiscard]] double sample(const float* data, int64_t image, int64_t channel,
                              const PointTaps& rows, const PointTaps& columns) const;

  /// Calls `visit(image, channel, point)` for every element.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (int64_t image = 0; image < batch; ++image) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        for (int64_t i = 0; i < pixels(); ++i) {
          visit(image, channel,
                Point{i / extent[2] / extent[1], i / extent[2] % extent[1], i % extent[2]});
        }
      }
    }
  }
};

/// A window as the kernels of two dimensions see it. See Convolution for the members.
struct FlatWindow {
  int64_t batch = 1;
  Axis y;
  Axis x;
  int64_t planes = 1;
};

struct Window {
  std::array<Axis, 3> axes;

  /// Resolves the node's strides, dilations, pads, auto_pad and ceil_mode.
  static Window of(const Call& call, const FeatureMap& input, const Shape& kernel);

  /// For a ConvTranspose: the window that slides over its output to give its input.
  static Window transposed(const Call& call, const FeatureMap& input, const Shape& kernel);

  /// The same window over the same channels-last memory, in two dimensions. A window in three has
  /// that form if it stays within a plane, reads one pixel of each plane, or reads whole planes.
  [[nodiscard]] std::optional<FlatWindow> flattened(int64_t batch) const;

  [[nodiscard]] Point extent(int64_t Axis::*length) const {
    return {axes[0].*length, axes[1].*length, axes[2].*length};
  }

  /// Calls `visit(tap, input_point)` for each tap that falls inside the input.
  template <typename Visit>
  void for_each_tap(const Point& output, const Visit& visit) const {
    const auto along = [&](std::size_t i, const auto& next) {
      const Axis& axis = axes[i];
      for (int64_t tap = 0; tap < axis.kernel; ++tap) {
        const int64_t at = output[i] * axis.stride - axis.pad_before + tap * axis.dilation;
        if (at >= 0 && at < axis.input) next(tap, at);
      }
    };
    along(0, [&](int64_t plane, int64_t z) {
      along(1, [&](int64_t row, int64_t y) {
        along(2, [&](int64_t column, int64_t x) {
          visit((plane * axes[1].kernel + row) * axes[2].kernel + column, Point{z, y, x});
        });
      });
    });
  }
};

/// Refuses windows of four or more dimensions.
void check_window(const Graph& graph, const Node& node);

}  // namespace infer
