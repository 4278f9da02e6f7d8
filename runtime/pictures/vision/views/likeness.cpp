#include "pictures/vision/views/likeness.h"

#include <algorithm>
#include <cmath>

#include "pictures/vision/prepare/resize.h"

namespace infer {
namespace {

struct Difference {
  int64_t mean = 0;
  int largest = 0;
};

Difference coarse_difference(const PictureView& a, const PictureView& b) {
  constexpr int64_t side = 16;
  constexpr Scaling coarse{side, {0, side}};
  const Picture first = resize(a, coarse, coarse, Preprocessing::Filter::bilinear);
  const Picture second = resize(b, coarse, coarse, Preprocessing::Filter::bilinear);
  Difference found;
  for (int64_t i = 0; i < side * side * Picture::channels; ++i) {
    const int difference = std::abs(first.pixel(0, 0)[i] - second.pixel(0, 0)[i]);
    found.mean += difference;
    found.largest = std::max(found.largest, difference);
  }
  found.mean /= side * side * Picture::channels;
  return found;
}

}  // namespace

bool is_same(const Picture& a, const Picture& b) {
  constexpr int noise = 4;
  const int64_t row_length = a.width() * Picture::channels;
  int64_t spare = row_length * a.height() / 1000;
  for (int64_t y = 0; y < a.height() && spare >= 0; ++y) {
    const std::uint8_t* first = a.pixel(0, y);
    const std::uint8_t* second = b.pixel(0, y);
    for (int64_t i = 0; i < row_length; ++i)
      spare -= std::abs(first[i] - second[i]) > noise ? 1 : 0;
  }
  return spare >= 0;
}

bool is_small_copy(const Picture& copy, double copy_ratio, const Picture& original, double ratio) {
  const auto is_like = [&](Area area) {
    const Difference found = coarse_difference(PictureView(copy).part(area), original);
    return found.mean <= 6 && found.largest <= 32;
  };
  if (is_like(copy.area())) return true;
  static constexpr double least_between_bars = 0.7;  // 16:9 within 4:3 keeps 0.75.
  const auto kept = [](int64_t length, double share) {
    return std::llround(static_cast<double>(length) * std::clamp(share, least_between_bars, 1.0));
  };
  const int64_t width = kept(copy.width(), ratio / copy_ratio);
  const int64_t height = kept(copy.height(), copy_ratio / ratio);
  return is_like({(copy.width() - width) / 2, (copy.height() - height) / 2, width, height});
}

}  // namespace infer
