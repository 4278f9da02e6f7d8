#include "media/orientation.h"

#include <algorithm>

#include "base/file.h"

namespace infer {

int exif_orientation(std::span<const std::byte> exif) {
  if (as_text(exif).starts_with(exif_prefix)) exif = exif.subspan(exif_prefix.size());
  const bool big_endian = !exif.empty() && exif[0] == std::byte{'M'};
  const auto number = [&](std::size_t offset, std::size_t size) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < size && offset + size <= exif.size(); ++i) {
      value = value * 256 +
              std::to_integer<std::size_t>(exif[offset + (big_endian ? i : size - 1 - i)]);
    }
    return value;
  };

  constexpr std::size_t orientation_tag = 0x0112;
  constexpr std::size_t long_type = 4;
  constexpr std::size_t entry_size = 12;  // Tag, type, count and value: 2, 2, 4 and 4 bytes.
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * entry_size;
    if (number(entry, 2) != orientation_tag) continue;
    const std::size_t value = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : upright;
  }
  return upright;
}

Picture turn_upright(Picture picture, int orientation) {
  if (orientation == upright) return picture;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

  const std::uint8_t* corner =
      picture.pixel(from_right ? picture.width() - 1 : 0, from_bottom ? picture.height() - 1 : 0);
  int64_t x_step = (from_right ? -1 : 1) * Picture::channels;
  int64_t y_step = (from_bottom ? -1 : 1) * Picture::channels * picture.width();
  if (swaps_axes(orientation)) std::swap(x_step, y_step);

  const Coverage across = from_right ? picture.x().mirrored() : picture.x();
  const Coverage down = from_bottom ? picture.y().mirrored() : picture.y();
  Picture result = swaps_axes(orientation) ? Picture(down, across) : Picture(across, down);
  // In bands of columns, so that the rows that a turn reads across stay in cache.
  constexpr int64_t band = 128;
  for (int64_t left = 0; left < result.width(); left += band) {
    for (int64_t y = 0; y < result.height(); ++y) {
      for (int64_t x = left; x < std::min(left + band, result.width()); ++x) {
        std::copy_n(corner + y * y_step + x * x_step, Picture::channels, result.pixel(x, y));
      }
    }
  }
  return result;
}

}  // namespace infer
