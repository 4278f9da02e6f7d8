#include "pictures/vision/marks.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "pictures/media/frame_source.h"
#include "pictures/media/image_file.h"

namespace infer {
namespace {

Area within(const Image& image, Area area) {
  const int64_t left = std::clamp<int64_t>(area.left, 0, image.width);
  const int64_t top = std::clamp<int64_t>(area.top, 0, image.height);
  return {left, top, std::clamp<int64_t>(area.left + area.width, left, image.width) - left,
          std::clamp<int64_t>(area.top + area.height, top, image.height) - top};
}

/// Calls `visit(x, y, rgb)` for each pixel of an area, counted from its corner.
template <typename Visit>
void for_each_pixel(Image& image, Area area, const Visit& visit) {
  for (int64_t y = 0; y < area.height; ++y) {
    for (int64_t x = 0; x < area.width; ++x) {
      visit(x, y, &image.pixels[3 * ((area.top + y) * image.width + area.left + x)]);
    }
  }
}

void outline(Image& image, const Detection& found) {
  const auto [x, y, width, height] =
      within(image, {found.box[0], found.box[1], found.box[2], found.box[3]});
  const int64_t line =
      std::min({int64_t{std::max(image.width, image.height) / 400 + 2}, width, height});
  const Colour colour = colour_of_class(found.index);
  for (const Area side : {Area{x, y, width, line}, Area{x, y + height - line, width, line},
                          Area{x, y, line, height}, Area{x + width - line, y, line, height}}) {
    for_each_pixel(image, side,
                   [&](int64_t, int64_t, std::uint8_t* rgb) { std::ranges::copy(colour, rgb); });
  }
}

}  // namespace

Image as_shown(PictureReader& picture, int frame) {
  return to_image(FrameSource::of(picture).pick(frame, {.srgb = true}));
}

void blur(Image& image, Box box) {
  constexpr int side = 3;
  constexpr double step = 16;
  const Area area = within(image, {box[0], box[1], box[2], box[3]});
  // A cell's weight at a pixel falls off with the distance from the cell's centre.
  const auto share = [](int cell, int64_t place, int64_t length) {
    const double position =
        (static_cast<double>(place) + 0.5) * side / static_cast<double>(length) - 0.5;
    return std::max(1 - std::abs(std::clamp(position, 0.0, side - 1.0) - cell), 0.0);
  };
  std::array<std::array<double, 4>, std::size_t{side} * side> cells{};  // Sums, and their weight.
  const auto with_cells = [&](const auto& visit) {
    for_each_pixel(image, area, [&](int64_t x, int64_t y, std::uint8_t* rgb) {
      std::array<double, cells.size()> shares{};
      for (int i = 0; i < side * side; ++i)
        shares[i] = share(i % side, x, area.width) * share(i / side, y, area.height);
      visit(shares, rgb);
    });
  };
  with_cells([&](const auto& shares, const std::uint8_t* rgb) {
    for (std::size_t i = 0; i < 4 * cells.size(); ++i)
      cells[i / 4][i % 4] += shares[i / 4] * (i % 4 < 3 ? rgb[i % 4] : 1);
  });
  for (auto& cell : cells) {
    for (int c = 0; c < 3; ++c)
      cell[c] = std::min(step * std::round(cell[c] / std::max(cell[3], 1e-9) / step), 255.0);
  }
  with_cells([&](const auto& shares, std::uint8_t* rgb) {
    for (int c = 0; c < 3; ++c) {
      double level = 0;
      for (std::size_t i = 0; i < cells.size(); ++i) level += shares[i] * cells[i][c];
      rgb[c] = static_cast<std::uint8_t>(std::lrint(level));
    }
  });
}

void outline_all(Image& image, std::span<const Detection> detections) {
  for (auto found = detections.rbegin(); found != detections.rend(); ++found)
    outline(image, *found);
}

Image draw(PictureReader& picture, std::span<const Detection> detections) {
  return guarded([&] {
    Image image = as_shown(picture, 0);
    outline_all(image, detections);
    return image;
  });
}

}  // namespace infer
