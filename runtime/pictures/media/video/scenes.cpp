#include "pictures/media/video/scenes.h"

#include <algorithm>

namespace infer {

Glance::Cells Glance::cells_of(const Planes& field) {
  // Runs of pixels from a few rows of each cell, which touch few lines of the cache.
  constexpr int rows = 4;
  constexpr int runs = 2;
  constexpr int longest_run = 8;
  const auto& lib = loaded<Ffmpeg>();
  const AVPixFmtDescriptor& layout = field.layout();
  const bool has_palette = (layout.flags & AV_PIX_FMT_FLAG_PAL) != 0;
  std::array<const std::uint8_t*, 4> planes = field.data;
  Cells cells{};
  for (int c = 0; c < (has_palette ? 4 : int{layout.nb_components}); ++c) {
    const bool is_chroma = c == 1 || c == 2;
    const int width = AV_CEIL_RSHIFT(field.size.width, is_chroma ? layout.log2_chroma_w : 0);
    const int height = AV_CEIL_RSHIFT(field.size.height, is_chroma ? layout.log2_chroma_h : 0);
    const int length = std::clamp(width / (side * runs * 2), 1, longest_run);
    const int stored = has_palette ? 0 : c;
    for (int row = 0; row < side * rows; ++row) {
      for (int run = 0; run < side * runs; ++run) {
        std::array<std::uint32_t, longest_run> levels{};
        const int x = (2 * run + row % 2) * width / (side * runs * 2);
        lib.av_read_image_line2(levels.data(), planes.data(), field.strides.data(), &layout, x,
                                (2 * row + 1) * height / (side * rows * 2), stored, length, 0,
                                sizeof levels[0]);
        std::uint64_t sum = 0;
        for (const std::uint32_t level : std::span(levels).first(length)) {
          sum += has_palette ? planes[1][4 * level + c] : level;
        }
        cells[row / rows * side + run / runs][c] +=
            static_cast<int>((sum << 8U >> layout.comp[stored].depth) / length);
      }
    }
  }
  for (auto& cell : cells) {
    for (int& level : cell) level /= rows * runs;
  }
  return cells;
}

bool Glance::differ(const Cells& a, const Cells& b) {
  constexpr int mean_change = 16;  // In levels from 0 to 255.
  constexpr int large_change = 40;
  constexpr int many_cells = 6;
  int total = 0;
  int changed = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    int change = 0;
    for (std::size_t c = 0; c < 4; ++c) change += std::abs(a[i][c] - b[i][c]);
    total += change;
    if (change > large_change) ++changed;
  }
  return total > mean_change * side * side || changed >= many_cells;
}

}  // namespace infer
