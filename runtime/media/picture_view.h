#pragma once

#include <vector>

#include "infer/picture.h"
#include "media/picture.h"
#include "media/transparency.h"

namespace infer {

/// Reads a Picture, or a caller's pixels where they lie, as rows of RGB.
class PictureView {
 public:
  using Scratch = std::vector<std::uint8_t>;

  PictureView(const Picture& picture);

  /// Throws unless `pixels` describes a picture within the limits.
  PictureView(const Pixels& pixels, const PictureLimits& limits);

  [[nodiscard]] int64_t width() const { return width_; }
  [[nodiscard]] int64_t height() const { return height_; }
  [[nodiscard]] Coverage x() const { return x_; }
  [[nodiscard]] Coverage y() const { return y_; }

  /// Row `y`, followed by Picture::slack. One that does not lie so in memory is put in `scratch`.
  /// This is inline so that it gets the caller's instruction set.
  const std::uint8_t* row(int64_t y, Scratch& scratch) const {
    using enum Pixels::Order;
    const std::uint8_t* stored = first_ + y * stride_;
    if (order_ == rgb && y != row_without_slack_) return stored;
    scratch.resize(width_ * Picture::channels + Picture::slack);
    switch (order_) {
      case rgb: convert<3, 0, 1, 2>(stored, scratch.data()); break;
      case bgr: convert<3, 2, 1, 0>(stored, scratch.data()); break;
      case rgba: convert<4, 0, 1, 2>(stored, scratch.data()); break;
      case bgra: convert<4, 2, 1, 0>(stored, scratch.data()); break;
      case gray: convert<1, 0, 0, 0>(stored, scratch.data()); break;
    }
    return scratch.data();
  }

 private:
  /// A stored pixel has `step` bytes, of which a fourth is alpha.
  template <int step, int red, int green, int blue>
  void convert(const std::uint8_t* __restrict from, std::uint8_t* __restrict to) const {
    for (int64_t left = width_; left > 0; --left, from += step, to += Picture::channels) {
      const auto level = [&](int channel) {
        if constexpr (step == 4) return blend(from[channel], from[3], 255);
        return from[channel];
      };
      to[0] = level(red);
      to[1] = level(green);
      to[2] = level(blue);
    }
  }

  const std::uint8_t* first_;
  int64_t width_;
  int64_t height_;
  int64_t stride_;
  Coverage x_;
  Coverage y_;
  Pixels::Order order_ = Pixels::Order::rgb;
  int64_t row_without_slack_ = -1;  // The one at the end of the caller's memory.
};

}  // namespace infer
