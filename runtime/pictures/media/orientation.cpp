#include "pictures/media/orientation.h"

#include <algorithm>

#include "base/file.h"

namespace infer {
namespace {

/// What lies outside the data reads as 0.
class Exif {
 public:
  explicit Exif(std::span<const std::byte> data)
      : bytes(data.subspan(as_text(data).starts_with(exif_prefix) ? exif_prefix.size() : 0)) {}

  [[nodiscard]] std::size_t first_directory() const { return number(4, 4); }
  [[nodiscard]] std::size_t directory_after(std::size_t directory) const {
    return number(entry(directory, number(directory, 2)), 4);
  }

  [[nodiscard]] std::size_t value(std::size_t directory, std::size_t tag) const {
    constexpr std::size_t long_type = 4;
    for (std::size_t i = 0; i < number(directory, 2); ++i) {
      const std::size_t at = entry(directory, i);
      if (number(at, 2) == tag) return number(at + 8, number(at + 2, 2) == long_type ? 4 : 2);
    }
    return 0;
  }

  const std::span<const std::byte> bytes;

 private:
  /// Each has a tag, a type, a count and a value, of 2, 2, 4 and 4 bytes.
  static std::size_t entry(std::size_t directory, std::size_t i) { return directory + 2 + i * 12; }

  [[nodiscard]] std::size_t number(std::size_t offset, std::size_t size) const {
    std::size_t sum = 0;
    for (std::size_t i = 0; i < size && offset + size <= bytes.size(); ++i) {
      const bool big_endian = bytes[0] == std::byte{'M'};
      sum =
          sum * 256 + std::to_integer<std::size_t>(bytes[offset + (big_endian ? i : size - 1 - i)]);
    }
    return sum;
  }
};

/// Copies a plane of `size` bytes a pixel, from the given corner and with the given steps.
template <int64_t size>
void copy_turned(const std::uint8_t* corner, int64_t x_step, int64_t y_step, Area area,
                 std::uint8_t* to) {
  // In bands of columns, so that the rows that a turn reads across stay in cache.
  constexpr int64_t band = 128;
  for (int64_t left = 0; left < area.width; left += band) {
    for (int64_t y = 0; y < area.height; ++y) {
      for (int64_t x = left; x < std::min(left + band, area.width); ++x) {
        std::copy_n(corner + (y * y_step + x * x_step) * size, size,
                    to + (y * area.width + x) * size);
      }
    }
  }
}

}  // namespace

void Orientations::add(int orientation, bool is_seen_by_browsers) {
  if (!chosen_ && !is_seen_by_browsers) others_.insert(upright);
  chosen_ = chosen_.value_or(orientation);
  others_.insert(orientation);
  others_.erase(*chosen_);
}

int exif_orientation(std::span<const std::byte> exif) {
  const Exif data(exif);
  const std::size_t value = data.value(data.first_directory(), 0x0112);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : upright;
}

std::span<const std::byte> exif_thumbnail(std::span<const std::byte> exif) {
  const Exif data(exif);
  const std::size_t directory = data.directory_after(data.first_directory());
  const std::size_t start = directory != 0 ? data.value(directory, 0x0201) : 0;
  return data.bytes.subspan(start != 0 ? std::min(start, data.bytes.size()) : data.bytes.size());
}

Picture turn_upright(Picture picture, int orientation) {
  if (orientation == upright) return picture;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

  const int64_t x = from_right ? picture.width() - 1 : 0;
  const int64_t y = from_bottom ? picture.height() - 1 : 0;
  int64_t x_step = from_right ? -1 : 1;
  int64_t y_step = (from_bottom ? -1 : 1) * picture.width();
  if (swaps_axes(orientation)) std::swap(x_step, y_step);

  const Coverage across = from_right ? picture.x().mirrored() : picture.x();
  const Coverage down = from_bottom ? picture.y().mirrored() : picture.y();
  Picture result = swaps_axes(orientation) ? Picture(down, across) : Picture(across, down);
  copy_turned<Picture::channels>(picture.pixel(x, y), x_step, y_step, result.area(),
                                 result.pixel(0, 0));
  if (const std::uint8_t* alpha = picture.alpha(x, y)) {
    copy_turned<1>(alpha, x_step, y_step, result.area(), result.writable_alpha(0, 0));
  }
  return result;
}

}  // namespace infer
