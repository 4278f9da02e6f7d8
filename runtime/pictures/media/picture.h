#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/arithmetic.h"
#include "base/buffer.h"

namespace infer {

using Colour = std::array<std::uint8_t, 3>;
inline constexpr Colour pure_white{255, 255, 255};

/// How the pixels along one axis cover the picture at its full size.
struct Coverage {
  int64_t full_length = 0;
  int64_t step = 1;      ///< The full-size pixels that each pixel stands for.
  int64_t overhang = 0;  ///< How many of the first pixel's lie outside the picture.

  /// The same pixels, counted from the other end.
  [[nodiscard]] Coverage mirrored() const {
    return {full_length, step, round_up(full_length, step) - full_length - overhang};
  }
};

/// A rectangle of pixels.
struct Area {
  int64_t left = 0;
  int64_t top = 0;
  int64_t width = 0;
  int64_t height = 0;

  [[nodiscard]] int64_t pixels() const { return width * height; }
};

/// How pixels with alpha meet those that a picture has.
enum class Blend {
  replace,
  replace_premultiplied,  ///< Their colours have been multiplied by their alpha.
  over,
};

/// Rows of 8-bit RGB pixels, which start uninitialised and opaque. Alpha is a plane of its own,
/// made when it is first needed. Colours are not multiplied by it, so hidden ones survive.
class Picture {
 public:
  static constexpr int64_t channels = 3;
  /// The bytes after the last pixel, which let every pixel be read as one 32-bit word.
  static constexpr int64_t slack = 1;

  Picture(int64_t width, int64_t height) : Picture(Coverage{width}, Coverage{height}) {}
  Picture(Coverage x, Coverage y)
      : x_(x),
        y_(y),
        width_(divide_up(x.full_length, x.step)),
        height_(divide_up(y.full_length, y.step)),
        pixels_(width_ * height_ * channels + slack) {}

  [[nodiscard]] int64_t width() const { return width_; }
  [[nodiscard]] int64_t height() const { return height_; }
  [[nodiscard]] Area area() const { return {0, 0, width_, height_}; }
  [[nodiscard]] Coverage x() const { return x_; }
  [[nodiscard]] Coverage y() const { return y_; }

  [[nodiscard]] std::uint8_t* pixel(int64_t x, int64_t y) {
    return pixels_.as<std::uint8_t>() + (y * width_ + x) * channels;
  }
  [[nodiscard]] const std::uint8_t* pixel(int64_t x, int64_t y) const {
    return pixels_.as<std::uint8_t>() + (y * width_ + x) * channels;
  }

  /// Null if there is no plane.
  [[nodiscard]] const std::uint8_t* alpha(int64_t x, int64_t y) const {
    return alpha_ ? alpha_->as<std::uint8_t>() + y * width_ + x : nullptr;
  }
  /// Makes the plane if need be.
  std::uint8_t* writable_alpha(int64_t x, int64_t y);
  void drop_alpha() { alpha_.reset(); }
  [[nodiscard]] bool is_opaque() const;

  [[nodiscard]] Picture copy() const;

  // These take an area that may reach past the right and bottom edges.
  void fill(Area area, Colour colour);
  void fill_alpha(Area area, std::uint8_t level);

  /// Puts `count` RGBA pixels into the picture, from (x, y) on.
  void put(int64_t x, int64_t y, const std::uint8_t* rgba, int64_t count, Blend blend);

 private:
  [[nodiscard]] Area clipped(Area area) const;

  Coverage x_;
  Coverage y_;
  int64_t width_;
  int64_t height_;
  Buffer pixels_;
  std::optional<Buffer> alpha_;
};

}  // namespace infer
