// Where the inputs of a dense convolution's tiles are.
#pragma once

#include <algorithm>

#include "engine/cpu/kernels/isa.h"
#include "engine/cpu/kernels/taps.h"

namespace infer::cpu::INFER_ISA {

/// Where the inputs of up to `tile_pixels` neighbouring outputs lie. The inputs come in runs of
/// equal length, in the order of the panel's rows. A run is one tap's channels, or a whole row of
/// taps where those are adjacent in memory. A tap outside the map points at
/// `ConvolutionData::padding`.
struct Tile {
  const std::byte* const* sources;  ///< For each run, a pointer for each pixel.
  int64_t runs;
  int64_t run_length;
  int64_t skipped;  ///< Rows of the panel before the first run: taps that see only padding.
  int64_t pixels;
};

/// Finds the inputs of one tile after another.
class TileMaker {
 public:
  TileMaker(const Convolution& work, const ConvolutionData& data, int64_t pixel,
            const std::byte** sources)
      : work_(work),
        data_(data),
        sources_(sources),
        next_{pixel / work.x.output / work.y.output, pixel / work.x.output % work.y.output,
              pixel % work.x.output} {}

  Tile make(int64_t pixels) {
    const int64_t last = next_.x + pixels - 1;
    const bool interior = last < work_.x.output && is_inside(work_.y, next_.y) &&
                          is_inside(work_.x, next_.x) && is_inside(work_.x, last);
    return interior ? make_interior(pixels) : make_any(pixels);
  }

 private:
  struct Position {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  /// For pixels in one row that touch no padding: their inputs are evenly spaced.
  Tile make_interior(int64_t pixels) {
    const std::byte* corner = source(advance(pixels), 0, 0);
    return fill(pixels, {0, work_.y.kernel}, true, [&](int64_t p, int64_t row, int64_t column) {
      return corner + (row * work_.y.dilation * work_.x.input + column * work_.x.dilation +
                       p * work_.x.stride) *
                          data_.input.stride;
    });
  }

  Tile make_any(int64_t pixels) {
    Position positions[tile_pixels];
    Range rows = data_.padding_counts ? Range{0, work_.y.kernel} : Range{work_.y.kernel, 0};
    bool columns_inside = true;
    for (int64_t p = 0; p < pixels; ++p) {
      positions[p] = advance(1);
      const Range taps = inner_taps(work_.y, positions[p].y);
      rows = {std::min(rows.begin, taps.begin), std::max(rows.end, taps.end)};
      columns_inside = columns_inside && is_inside(work_.x, positions[p].x);
    }
    return fill(pixels, rows, columns_inside, [&](int64_t p, int64_t row, int64_t column) {
      return source(positions[p], row, column);
    });
  }

  /// Lists `locate(pixel, row, column)` for the start of each run in these `rows` of taps.
  template <typename Locate>
  Tile fill(int64_t pixels, Range rows, bool columns_inside, const Locate& locate) {
    const bool adjacent = columns_inside && work_.x.dilation == 1 &&
                          data_.input.stride == work_.group_inputs * word_bytes;
    const int64_t runs_in_row = adjacent ? 1 : work_.x.kernel;
    const Tile tile{.sources = sources_,
                    .runs = (rows.end - rows.begin) * runs_in_row,
                    .run_length = work_.group_inputs * (adjacent ? work_.x.kernel : 1),
                    .skipped = rows.begin * work_.x.kernel * work_.group_inputs,
                    .pixels = pixels};
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = 0; column < runs_in_row; ++column) {
        for (int64_t p = 0; p < pixels; ++p) *sources_++ = locate(p, row, column);
      }
    }
    return tile;
  }

  /// Returns the next position, and moves on by `pixels`, to the end of its row at most.
  Position advance(int64_t pixels) {
    const Position position = next_;
    next_.x += pixels;
    if (next_.x == work_.x.output) next_ = {next_.image, next_.y + 1, 0};
    if (next_.y == work_.y.output) next_ = {next_.image + 1, 0, 0};
    return position;
  }

  [[nodiscard]] const std::byte* source(const Position& at, int64_t row, int64_t column) const {
    const int64_t y = window_start(work_.y, at.y) + row * work_.y.dilation;
    const int64_t x = window_start(work_.x, at.x) + column * work_.x.dilation;
    if (y < 0 || y >= work_.y.input || x < 0 || x >= work_.x.input) return data_.padding;
    return data_.input.data +
           ((at.image * work_.y.input + y) * work_.x.input + x) * data_.input.stride;
  }

  const Convolution work_;
  const ConvolutionData& data_;
  const std::byte** sources_;
  Position next_;
};

}  // namespace infer::cpu::INFER_ISA
