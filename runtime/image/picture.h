#pragma once

#include <cstdint>

#include "base/arithmetic.h"
#include "base/buffer.h"

namespace infer {

/// Rows of 8-bit RGB pixels. They start uninitialised.
class Picture {
 public:
  static constexpr int64_t channels = 3;

  Picture(int64_t width, int64_t height)
      : width_(width), height_(height), pixels_(width * height * channels) {}

  [[nodiscard]] int64_t width() const { return width_; }
  [[nodiscard]] int64_t height() const { return height_; }

  [[nodiscard]] std::uint8_t* pixel(int64_t x, int64_t y) {
    return pixels_.as<std::uint8_t>() + (y * width_ + x) * channels;
  }
  [[nodiscard]] const std::uint8_t* pixel(int64_t x, int64_t y) const {
    return pixels_.as<std::uint8_t>() + (y * width_ + x) * channels;
  }

 private:
  int64_t width_;
  int64_t height_;
  Buffer pixels_;
};

}  // namespace infer
