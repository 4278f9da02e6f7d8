#include "pictures/media/picture.h"

#include <algorithm>

namespace infer {
namespace {

bool are_opaque(const std::uint8_t* alphas, int64_t count, int64_t step) {
  std::uint8_t common = 255;
  for (int64_t i = 0; i < count; ++i) common &= alphas[i * step];
  return common == 255;
}

void lay_over(const std::uint8_t* rgba, std::uint8_t* rgb, std::uint8_t& alpha) {
  const int own = rgba[3] * 255;
  const int under = alpha * (255 - rgba[3]);
  const int both = own + under;
  for (int c = 0; c < Picture::channels; ++c) {
    rgb[c] = static_cast<std::uint8_t>((rgba[c] * own + rgb[c] * under + both / 2) / both);
  }
  alpha = static_cast<std::uint8_t>((both + 127) / 255);
}

}  // namespace

std::uint8_t* Picture::writable_alpha(int64_t x, int64_t y) {
  if (!alpha_)
    std::fill_n(alpha_.emplace(width_ * height_).as<std::uint8_t>(), width_ * height_, 255);
  return alpha_->as<std::uint8_t>() + y * width_ + x;
}

bool Picture::is_opaque() const { return !alpha_ || are_opaque(alpha(0, 0), width_ * height_, 1); }

Picture Picture::copy() const {
  Picture result(x_, y_);
  std::copy(pixel(0, 0), pixel(0, height_), result.pixel(0, 0));
  if (alpha_) std::copy(alpha(0, 0), alpha(0, height_), result.writable_alpha(0, 0));
  return result;
}

Area Picture::clipped(Area area) const {
  area.width = std::min(area.width, width_ - area.left);
  area.height = area.width > 0 ? std::min(area.height, height_ - area.top) : 0;
  return area;
}

void Picture::fill(Area area, Colour colour) {
  const auto [left, top, width, height] = clipped(area);
  if (height <= 0) return;
  std::uint8_t* first = pixel(left, top);
  for (int64_t x = 0; x < width; ++x) std::ranges::copy(colour, first + x * channels);
  for (int64_t y = 1; y < height; ++y) std::copy_n(first, width * channels, pixel(left, top + y));
}

void Picture::fill_alpha(Area area, std::uint8_t level) {
  if (!alpha_ && level == 255) return;
  const auto [left, top, width, height] = clipped(area);
  for (int64_t y = 0; y < height; ++y) std::fill_n(writable_alpha(left, top + y), width, level);
}

void Picture::put(int64_t x, int64_t y, const std::uint8_t* rgba, int64_t count, Blend blend) {
  std::uint8_t* rgb = pixel(x, y);
  if (!alpha_ && are_opaque(rgba + 3, count, 4)) {
    for (int64_t i = 0; i < count; ++i) std::copy_n(rgba + 4 * i, channels, rgb + channels * i);
    return;
  }
  for (std::uint8_t* alpha = writable_alpha(x, y); count > 0;
       --count, rgba += 4, rgb += channels, ++alpha) {
    const int level = rgba[3];
    if (blend == Blend::over && level < 255 && *alpha > 0) {
      if (level > 0) lay_over(rgba, rgb, *alpha);
      continue;
    }
    *alpha = rgba[3];
    std::copy_n(rgba, channels, rgb);
    if (blend != Blend::replace_premultiplied || level == 0 || level == 255) continue;
    for (int c = 0; c < channels; ++c) {
      rgb[c] = static_cast<std::uint8_t>(std::min((rgba[c] * 255 + level / 2) / level, 255));
    }
  }
}

}  // namespace infer
