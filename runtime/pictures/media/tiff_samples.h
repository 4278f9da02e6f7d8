// From the samples that a TIFF stores to 8-bit pixels.
#pragma once

#include <vector>

#include "pictures/media/picture.h"

namespace infer {

struct TiffSamples {
  enum class Colours { grey, inverted_grey, palette, rgb, inks, lab, icc_lab };
  enum class Numbers { natural, integer, real };

  Colours colours{};
  Numbers numbers{};
  int bits = 8;
  std::vector<Colour> palette{};
  /// The real numbers that stand for black and white.
  float black = 0;
  float white = 1;

  /// The number of samples that make a colour. Any alpha follows them.
  [[nodiscard]] int channels() const;
  [[nodiscard]] bool is_readable() const;

  /// Makes the stored value 0 black and 255 white, however many bits a sample has.
  void clip_to_bytes();

  /// Sample `index` of a row in the host's byte order. Whole numbers are scaled to run from 0 to 1.
  [[nodiscard]] float at(const std::byte* row, int64_t index) const;

  /// The pixel of channels() such samples. Inks are four levels, as a Picture keeps them; any other
  /// pixel is opaque.
  [[nodiscard]] std::array<std::uint8_t, 4> pixel(const float* samples) const;
};

std::uint8_t level_of(float fraction);

}  // namespace infer
