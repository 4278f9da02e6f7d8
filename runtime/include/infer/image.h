#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "infer/export.h"

namespace infer {

/// An image that infer has produced. Its rows run from the top down, and have no padding.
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

// These encode an image, and return the contents of a file with no metadata.

/// An image of classes becomes a palette PNG, in which class 0 is black.
INFER_API std::string to_png(const Image& image);
/// What is transparent is laid over white.
INFER_API std::string to_jpeg(const Image& image);

}  // namespace infer
