#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "infer/export.h"

namespace infer {

/// Pixels that infer has made, from the top left, in rows without padding.
struct Image {
  enum class Kind {
    rgb,
    gray,
    classes,  ///< Each byte is the index of a class.
    rgba,     ///< What a model makes of a transparent picture. Alpha is not premultiplied.
  };

  int width = 0;
  int height = 0;
  Kind kind = Kind::rgb;
  std::vector<std::uint8_t> pixels{};

  [[nodiscard]] int channels() const noexcept {
    return kind == Kind::rgba ? 4 : kind == Kind::rgb ? 3 : 1;
  }
};

// The contents of a file that holds the pixels and nothing else.
/// Classes become the indices of a palette, in which class 0 is black.
INFER_API std::string to_png(const Image& image);
/// What is transparent is laid over white.
INFER_API std::string to_jpeg(const Image& image);

}  // namespace infer
