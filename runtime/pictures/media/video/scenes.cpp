#include "pictures/media/video/scenes.h"

#include <algorithm>

namespace infer {

Glance::Glance(const AVFrame& frame) {
  // Runs of pixels from a few rows of each cell, which touch few lines of the cache.
  constexpr int rows = 4;
  constexpr int runs = 2;
  constexpr int longest_run = 8;
  const auto& lib = loaded<Ffmpeg>();
  const AVPixFmtDescriptor& format = *lib.av_pix_fmt_desc_get(AVPixelFormat(frame.format));
  std::array<const std::uint8_t*, 4> planes{frame.data[0], frame.data[1], frame.data[2],
                                            frame.data[3]};
  for (int c = 0; c < int{format.nb_components}; ++c) {
    const bool is_chroma = c == 1 || c == 2;
    const int width = AV_CEIL_RSHIFT(frame.width, is_chroma ? format.log2_chroma_w : 0);
    const int height = AV_CEIL_RSHIFT(frame.height, is_chroma ? format.log2_chroma_h : 0);
    const int length = std::clamp(width / (side * runs * 2), 1, longest_run);
    for (int row = 0; row < side * rows; ++row) {
      for (int run = 0; run < side * runs; ++run) {
        std::array<std::uint32_t, longest_run> levels{};
        const int x = (2 * run + row % 2) * width / (side * runs * 2);
        lib.av_read_image_line2(levels.data(), planes.data(), frame.linesize, &format, x,
                                (2 * row + 1) * height / (side * rows * 2), c, length, 0,
                                sizeof levels[0]);
        std::uint64_t sum = 0;
        for (const std::uint32_t level : levels) sum += level;
        cells_[row / rows * side + run / runs][c] +=
            static_cast<int>((sum << 8U >> format.comp[c].depth) / length);
      }
    }
  }
  for (auto& cell : cells_) {
    for (int& level : cell) level /= rows * runs;
  }
}

bool Glance::is_cut_from(const Glance& previous) const {
  constexpr int mean_change = 16;  // In levels from 0 to 255.
  constexpr int large_change = 40;
  constexpr int many_cells = 6;
  int total = 0;
  int changed = 0;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    int change = 0;
    for (std::size_t c = 0; c < 4; ++c) change += std::abs(cells_[i][c] - previous.cells_[i][c]);
    total += change;
    if (change > large_change) ++changed;
  }
  return total > mean_change * side * side || changed >= many_cells;
}

}  // namespace infer
