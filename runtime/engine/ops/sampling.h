// Reading a map between its pixels, as GridSample and DeformConv do. The plain evaluations and the
// kernels' steps share these rules.
#pragma once

#include <array>
#include <cstddef>

#include "engine/ops/geometry.h"

namespace infer {

/// The pixels along one axis that a position reads. Those outside the map are left out.
class PointTaps {
 public:
  /// The two pixels around `position`, with zeros beyond a map of `length` pixels.
  static PointTaps linear(double position, int64_t length, float factor = 1) {
    PointTaps taps;
    if (!(position > -1 && position < static_cast<double>(length))) return taps;
    const int64_t low = static_cast<int64_t>(position) - (position < 0 ? 1 : 0);
    const auto fraction = static_cast<float>(position - static_cast<double>(low));
    if (low >= 0) taps.add({low, (1 - fraction) * factor});
    if (low + 1 < length) taps.add({low + 1, fraction * factor});
    return taps;
  }

  void add(Tap tap) { taps_[count_++] = tap; }
  [[nodiscard]] const Tap* begin() const { return taps_.data(); }
  [[nodiscard]] const Tap* end() const { return begin() + count_; }

 private:
  std::array<Tap, 4> taps_{};
  std::size_t count_ = 0;
};

/// Samples each of `batch` maps at `points` places. Input 1 has an (x, y) for each place, which
/// runs from -1 to 1 across the map.
struct GridSampling {
  enum class Filter { nearest, linear, cubic };
  enum class Padding { zeros, border, reflection };

  int64_t batch = 1;
  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 1;
  int64_t points = 1;
  Filter filter = Filter::linear;
  Padding padding = Padding::zeros;
  bool aligns_corners = false;

  /// Where a coordinate of 0 lies on an axis of `length` pixels, and how far one of 1 is from
  /// there.
  [[nodiscard]] static double middle(int64_t length) { return static_cast<double>(length - 1) / 2; }
  [[nodiscard]] double radius(int64_t length) const {
    return middle(length) + (aligns_corners ? 0 : 0.5);
  }

  /// The taps of one coordinate of a place, along an axis of `length` pixels.
  [[nodiscard]] PointTaps taps(float coordinate, int64_t length) const;
};

/// A convolution whose every tap is moved by an offset of its own, read bilinearly, and multiplied
/// by a mask. The channels are cut into `offset_groups`, each with its own offsets and mask.
struct DeformedConvolution {
  static constexpr std::size_t offsets_input = 2;  ///< Its channels: group, tap, then y and x.
  static constexpr std::size_t bias_input = 3;
  static constexpr std::size_t mask_input = 4;  ///< Its channels: group, then tap. Optional.

  Convolution layer;
  int64_t offset_groups = 1;

  /// The pixels along `axis` that tap `tap` of `output` reads, once it is moved by `offset`.
  static PointTaps taps(const Axis& axis, int64_t output, int64_t tap, float offset,
                        float factor = 1) {
    const int64_t unmoved = output * axis.stride - axis.pad_before + tap * axis.dilation;
    return PointTaps::linear(static_cast<double>(unmoved) + offset, axis.input, factor);
  }
};

}  // namespace infer
