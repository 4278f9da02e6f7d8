#include "media/picture.h"

#include <algorithm>

namespace infer {

Picture Picture::copy() const {
  Picture result(x_, y_);
  std::copy(pixel(0, 0), pixel(0, height_), result.pixel(0, 0));
  return result;
}

void Picture::fill(Range columns, Range rows, Colour colour) {
  const int64_t count = std::min(columns.end, width_) - columns.begin;
  if (count <= 0 || rows.begin >= std::min(rows.end, height_)) return;
  std::uint8_t* first = pixel(columns.begin, rows.begin);
  for (int64_t x = 0; x < count; ++x) std::ranges::copy(colour, first + x * channels);
  for (int64_t y = rows.begin + 1; y < std::min(rows.end, height_); ++y) {
    std::copy_n(first, count * channels, pixel(columns.begin, y));
  }
}

}  // namespace infer
