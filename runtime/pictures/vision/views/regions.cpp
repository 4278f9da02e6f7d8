#include "pictures/vision/views/regions.h"

#include <algorithm>
#include <array>
#include <utility>

namespace infer {
namespace {

constexpr int64_t side = 56;  ///< Cells along each axis.
using Cells = std::array<bool, side * side>;

/// Whether a cell is not of one flat colour. A cell reaches one pixel into the next, so that an
/// edge between two cells is not missed.
bool is_busy(const Picture& glimpse, int64_t column, int64_t row) {
  constexpr int noise = 2;
  const Range across = share(glimpse.width(), side, column);
  const Range down = share(glimpse.height(), side, row);
  const std::uint8_t* first = glimpse.pixel(across.begin, down.begin);
  for (int64_t y = down.begin; y < std::min(down.end + 1, glimpse.height()); ++y) {
    for (int64_t x = across.begin; x < std::min(across.end + 1, glimpse.width()); ++x) {
      for (int c = 0; c < Picture::channels; ++c) {
        if (std::abs(glimpse.pixel(x, y)[c] - first[c]) > noise) return true;
      }
    }
  }
  return false;
}

Area joined(Area a, Area b) {
  const int64_t left = std::min(a.left, b.left);
  const int64_t top = std::min(a.top, b.top);
  return {left, top, std::max(a.left + a.width, b.left + b.width) - left,
          std::max(a.top + a.height, b.top + b.height) - top};
}

/// Clears the connected busy cells around `start`, and returns their bounds.
Area take_piece(Cells& busy, int64_t start) {
  Area bounds{start % side, start / side, 1, 1};
  busy[start] = false;
  for (std::vector<int64_t> open{start}; !open.empty();) {
    const int64_t column = open.back() % side;
    const int64_t row = open.back() / side;
    open.pop_back();
    bounds = joined(bounds, {column, row, 1, 1});
    for (int64_t y = std::max<int64_t>(row - 1, 0); y < std::min(row + 2, side); ++y) {
      for (int64_t x = std::max<int64_t>(column - 1, 0); x < std::min(column + 2, side); ++x) {
        if (std::exchange(busy[y * side + x], false)) open.push_back(y * side + x);
      }
    }
  }
  return bounds;
}

Area within(Area area, Area cells) {
  const int64_t left = cells.left * area.width / side;
  const int64_t top = cells.top * area.height / side;
  return {area.left + left, area.top + top,
          divide_up((cells.left + cells.width) * area.width, side) - left,
          divide_up((cells.top + cells.height) * area.height, side) - top};
}

}  // namespace

std::vector<Area> parts_along(Area area, int64_t least_length) {
  const int64_t whole = std::max(area.width, area.height);
  const int64_t length = std::max(std::min(area.width, area.height), least_length);
  if (whole <= 2 * length) return {};
  const int64_t steps = divide_up(5 * (whole - length), 3 * length);
  std::vector<Area> parts;
  for (int64_t i = 0; i <= steps; ++i) {
    const int64_t start = i * (whole - length) / steps;
    parts.push_back(area.width > area.height
                        ? Area{area.left + start, area.top, length, area.height}
                        : Area{area.left, area.top + start, area.width, length});
  }
  return parts;
}

std::vector<Area> subjects_in(Area area, const Picture& glimpse) {
  constexpr std::size_t most_pieces = 4;
  constexpr int64_t least_side = 48;  // Neither a viewer nor a model makes out much in less.
  Cells busy{};
  for (int64_t i = 0, count = 0; i < side * side; ++i) {
    busy[i] = is_busy(glimpse, i % side, i / side);
    count += busy[i] ? 1 : 0;
    if (count > side * side / 2) return {};
  }

  std::vector<Area> subjects;
  for (int64_t i = 0; i < side * side; ++i) {
    if (busy[i]) subjects.push_back(within(area, take_piece(busy, i)));
  }
  if (subjects.size() > 1) {
    Area all = subjects[0];
    for (const Area piece : subjects) all = joined(all, piece);
    subjects.push_back(all);
  }
  std::erase_if(subjects, [&](Area subject) {
    return std::min(subject.width, subject.height) < least_side ||
           subject.pixels() > area.pixels() / 2;
  });
  std::ranges::stable_sort(subjects, std::greater{}, &Area::pixels);
  subjects.resize(std::min(subjects.size(), most_pieces));
  return subjects;
}

}  // namespace infer
