#pragma once

#include <vector>

#include "infer/picture.h"
#include "pictures/media/picture.h"

namespace infer {

/// What shows through where a picture is transparent. With `none`, its alpha is ignored.
enum class Backdrop { white, black, none };

/// Reads a Picture, or a caller's pixels where they lie, as rows of opaque RGB.
class PictureView {
 public:
  using Scratch = std::vector<std::uint8_t>;

  PictureView(const Picture& picture, Backdrop backdrop = Backdrop::white);

  /// Over white. Throws unless `pixels` describes a picture within the limits.
  PictureView(const Pixels& pixels, const PictureLimits& limits);

  /// Of a view of a Picture. `area` must lie within it.
  [[nodiscard]] PictureView part(Area area) const;

  [[nodiscard]] Picture copy() const;

  [[nodiscard]] int64_t width() const { return width_; }
  [[nodiscard]] int64_t height() const { return height_; }
  [[nodiscard]] Coverage x() const { return x_; }
  [[nodiscard]] Coverage y() const { return y_; }

  /// Row `y`, followed by Picture::slack. A row that needs converting is put in `scratch`.
  /// This is inline so that it gets the caller's instruction set.
  const std::uint8_t* row(int64_t y, Scratch& scratch) const {
    using enum Pixels::Order;
    const std::uint8_t* stored = first_ + y * stride_;
    if (order_ == rgb && alpha_ == nullptr && y != row_without_slack_) return stored;
    scratch.resize(width_ * Picture::channels + Picture::slack);
    std::uint8_t* to = scratch.data();
    if (alpha_ != nullptr) {
      convert<3, 0, 1, 2, 1>(stored, to, alpha_ + y * (stride_ / Picture::channels));
      return to;
    }
    switch (order_) {
      case rgb: convert<3, 0, 1, 2>(stored, to); break;
      case bgr: convert<3, 2, 1, 0>(stored, to); break;
      case rgba: convert<4, 0, 1, 2, 4>(stored, to, stored + 3); break;
      case bgra: convert<4, 2, 1, 0, 4>(stored, to, stored + 3); break;
      case gray: convert<1, 0, 0, 0>(stored, to); break;
    }
    return to;
  }

 private:
  /// The steps are the bytes from one stored pixel, and from its alpha, to the next.
  template <int step, int red, int green, int blue, int alpha_step = 0>
  void convert(const std::uint8_t* __restrict from, std::uint8_t* __restrict to,
               const std::uint8_t* alpha = nullptr) const {
    const int under = under_;
    for (int64_t x = 0, width = width_; x < width; ++x, from += step, to += Picture::channels) {
      const auto level = [&](int channel) {
        if constexpr (alpha_step == 0) return from[channel];
        const int share = alpha[x * alpha_step];
        return static_cast<std::uint8_t>((from[channel] * share + under * (255 - share) + 127) /
                                         255);
      };
      to[0] = level(red);
      to[1] = level(green);
      to[2] = level(blue);
    }
  }

  const std::uint8_t* first_;
  const std::uint8_t* alpha_ = nullptr;  // A Picture's plane, if that counts.
  int under_ = 255;
  int64_t width_;
  int64_t height_;
  int64_t stride_;
  Coverage x_;
  Coverage y_;
  Pixels::Order order_ = Pixels::Order::rgb;
  int64_t row_without_slack_ = -1;  // The one at the end of the caller's memory.
};

}  // namespace infer
