// What convolutions and pools share: feature maps in either layout, and windows over them.
#pragma once

#include "ops/operator.h"

namespace infer {

/// A batch of one- or two-dimensional feature maps.
struct FeatureMap {
  Layout layout = Layout::channels_first;
  int64_t batch = 1;
  int64_t channels = 1;
  Shape extent;  ///< {width} or {height, width}.
  int64_t pitch = 1;

  /// The first input of `call`.
  static FeatureMap input_of(const Call& call);

  [[nodiscard]] TensorType type() const;

  [[nodiscard]] int64_t offset(int64_t image, int64_t channel, int64_t y, int64_t x) const {
    const int64_t height = extent.size() == 2 ? extent.front() : 1;
    const int64_t width = extent.back();
    return layout == Layout::channels_last
               ? ((image * height + y) * width + x) * pitch + channel
               : ((image * channels + channel) * height + y) * width + x;
  }

  /// Calls `visit(image, channel, y, x)` for every element.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    const int64_t pixels = element_count(extent);
    for (int64_t image = 0; image < batch; ++image) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        for (int64_t pixel = 0; pixel < pixels; ++pixel) {
          visit(image, channel, pixel / extent.back(), pixel % extent.back());
        }
      }
    }
  }
};

struct Window {
  Axis y;
  Axis x;

  /// Resolves the node's strides, dilations, pads, auto_pad and ceil_mode.
  static Window of(const Node& node, const FeatureMap& input, const Shape& kernel);

  /// The map that sliding this window over `input` gives.
  [[nodiscard]] FeatureMap output(const Call& call, const FeatureMap& input,
                                  int64_t channels) const;

  /// Calls `visit(tap, input_y, input_x)` for each tap that falls inside the input.
  template <typename Visit>
  void for_each_tap(int64_t output_y, int64_t output_x, const Visit& visit) const {
    for (int64_t row = 0; row < y.kernel; ++row) {
      for (int64_t column = 0; column < x.kernel; ++column) {
        const int64_t input_y = output_y * y.stride - y.pad_before + row * y.dilation;
        const int64_t input_x = output_x * x.stride - x.pad_before + column * x.dilation;
        if (input_y >= 0 && input_y < y.input && input_x >= 0 && input_x < x.input) {
          visit(row * x.kernel + column, input_y, input_x);
        }
      }
    }
  }
};

/// Refuses windows of three or more dimensions.
void check_window(const Graph& graph, const Node& node);

}  // namespace infer
