// Dense convolution, 1x1 included, as a matrix product that is never materialised: a tile of pixels
// follows pointers to its inputs, and padding points at zeros.
#include <algorithm>
#include <array>

#include "cpu/kernels/packet.h"
#include "cpu/kernels/taps.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// Up to `tile_pixels` neighbouring outputs. Their inputs come in runs of equal length: one run a
/// tap, or one for a whole row of taps where those are adjacent in memory.
struct Tile {
  const float* const* sources;  ///< For each run, a pointer for each pixel.
  int64_t runs;
  int64_t run_length;
  int64_t skipped;  ///< Rows of the panel before the first run: taps that see only padding.
  int64_t first_pixel;
  int64_t pixels;
};

struct Destination {
  Strided<const float> residual;
  Strided<float> output;
};

/// Walks through the next panel while this one is in use, so that it is in cache by its turn.
struct Lookahead {
  const char* next;
  int64_t step;  ///< Bytes for each row of the present panel.
};

template <int Pixels, int Vectors>
void multiply_tile(const Tile& tile, const float* panel, const Destination& to, Bounds bounds,
                   Lookahead ahead) {
  Vector sums[Pixels][Vectors];
  for (int p = 0; p < Pixels; ++p) {
    for (int v = 0; v < Vectors; ++v) sums[p][v] = load(panel + v * lanes);
    __builtin_prefetch(to.output.data + p * to.output.stride, 1);
    if (to.residual.data != nullptr) __builtin_prefetch(to.residual.data + p * to.residual.stride);
  }

  const float* weights = panel + (1 + tile.skipped) * tile_channels;
  for (int64_t run = 0; run < tile.runs; ++run) {
    const float* inputs[Pixels];
    for (int p = 0; p < Pixels; ++p) inputs[p] = tile.sources[run * Pixels + p];
    for (int64_t k = 0; k < tile.run_length; ++k, weights += tile_channels) {
      __builtin_prefetch(ahead.next, 0, 2);
      ahead.next += ahead.step;
      Vector row[Vectors];
      for (int v = 0; v < Vectors; ++v) row[v] = load(weights + v * lanes);
      for (int p = 0; p < Pixels; ++p) {
        const Vector input = broadcast(inputs[p][k]);
        for (int v = 0; v < Vectors; ++v) sums[p][v] = fused(input, row[v], sums[p][v]);
      }
    }
  }

  const Destination local = to;  // Stores may alias anything, and would force `to` to be reread.
  if (local.residual.data != nullptr) {
    for (int p = 0; p < Pixels; ++p) {
      const float* residual = local.residual.data + p * local.residual.stride;
      for (int v = 0; v < Vectors; ++v) sums[p][v] = add(sums[p][v], load(residual + v * lanes));
    }
  }
  for (int p = 0; p < Pixels; ++p) {
    float* output = local.output.data + p * local.output.stride;
    for (int v = 0; v < Vectors; ++v) store(output + v * lanes, bounds.apply(sums[p][v]));
  }
}

using TileKernel = decltype(&multiply_tile<1, 1>);

TileKernel tile_kernel(int64_t pixels, int64_t vectors) {
  static constexpr auto table = []<int... I>(std::integer_sequence<int, I...>) {
    return std::array{&multiply_tile<I / tile_vectors + 1, I % tile_vectors + 1>...};
  }
  (std::make_integer_sequence<int, tile_pixels * tile_vectors>{});
  return table[(pixels - 1) * tile_vectors + vectors - 1];
}

/// For channels that end inside a vector: the tile is computed aside and its real part copied.
void multiply_ragged_tile(const Tile& tile, const float* panel, const Destination& to,
                          Bounds bounds, int64_t channels) {
  float padded[tile_pixels][tile_channels] = {};
  Destination aside{{}, {padded[0], tile_channels}};
  if (to.residual.data != nullptr) {
    aside.residual = {padded[0], tile_channels};
    for (int64_t p = 0; p < tile.pixels; ++p) {
      std::copy_n(to.residual.data + p * to.residual.stride, channels, padded[p]);
    }
  }
  tile_kernel(tile.pixels, divide_up(channels, lanes))(tile, panel, aside, bounds, {});
  for (int64_t p = 0; p < tile.pixels; ++p) {
    std::copy_n(padded[p], channels, to.output.data + p * to.output.stride);
  }
}

/// Finds the inputs of one tile after another.
class TileMaker {
 public:
  TileMaker(const Convolution& work, const ConvolutionData& data, int64_t pixel,
            const float** sources)
      : work_(work),
        data_(data),
        sources_(sources),
        pixel_(pixel),
        next_{pixel / work.x.output / work.y.output, pixel / work.x.output % work.y.output,
              pixel % work.x.output} {}

  Tile make(int64_t pixels) {
    Position positions[tile_pixels];
    Range rows{work_.y.kernel, 0};
    bool whole_rows = work_.x.dilation == 1 && work_.input_pitch == work_.group_inputs;
    for (int64_t p = 0; p < pixels; ++p) {
      positions[p] = advance();
      const Range y = inner_taps(work_.y, positions[p].y);
      const Range x = inner_taps(work_.x, positions[p].x);
      rows = {std::min(rows.begin, y.begin), std::max(rows.end, y.end)};
      whole_rows = whole_rows && x.end - x.begin == work_.x.kernel;
    }

    const int64_t runs_in_row = whole_rows ? 1 : work_.x.kernel;
    const Tile tile{.sources = sources_,
                    .runs = (rows.end - rows.begin) * runs_in_row,
                    .run_length = work_.group_inputs * (whole_rows ? work_.x.kernel : 1),
                    .skipped = rows.begin * work_.x.kernel * work_.group_inputs,
                    .first_pixel = pixel_,
                    .pixels = pixels};
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = 0; column < runs_in_row; ++column) {
        for (int64_t p = 0; p < pixels; ++p) *sources_++ = source(positions[p], row, column);
      }
    }
    pixel_ += pixels;
    return tile;
  }

 private:
  struct Position {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  Position advance() {
    const Position position = next_;
    if (++next_.x == work_.x.output) next_ = {next_.image, next_.y + 1, 0};
    if (next_.y == work_.y.output) next_ = {next_.image + 1, 0, 0};
    return position;
  }

  [[nodiscard]] const float* source(const Position& at, int64_t row, int64_t column) const {
    const int64_t y = window_start(work_.y, at.y) + row * work_.y.dilation;
    const int64_t x = window_start(work_.x, at.x) + column * work_.x.dilation;
    if (y < 0 || y >= work_.y.input || x < 0 || x >= work_.x.input) return data_.zeros;
    return data_.input + ((at.image * work_.y.input + y) * work_.x.input + x) * work_.input_pitch;
  }

  const Convolution work_;
  const ConvolutionData data_;
  const float** sources_;
  int64_t pixel_;
  Position next_;
};

}  // namespace

void dense(const Convolution& work, const ConvolutionData& data, Range pixels, Range panels,
           const float** sources) {
  // Tiles are as equal as they can be: five pixels keep the FMA units full, and one does not.
  const int64_t count = divide_up(pixels.end - pixels.begin, tile_pixels);
  const int64_t small = (pixels.end - pixels.begin) / count;
  const int64_t large_tiles = (pixels.end - pixels.begin) % count;
  Tile tiles[max_block_tiles];
  TileMaker maker(work, data, pixels.begin, sources);
  for (int64_t t = 0; t < count; ++t) tiles[t] = maker.make(t < large_tiles ? small + 1 : small);

  const Bounds bounds(work.activation);
  const int64_t depth = work.y.kernel * work.x.kernel * work.group_inputs;
  const int64_t panel_size = (1 + depth) * tile_channels;
  const int64_t last_panel = (work.group_outputs - 1) / tile_channels;
  const int64_t lookahead_step = tile_channels * int64_t{sizeof(float)} / count;
  for (int64_t index = panels.begin; index < panels.end; ++index) {
    const float* panel = data.filter + index * panel_size;
    const auto* next =
        reinterpret_cast<const char*>(index < last_panel ? panel + panel_size : panel);
    const int64_t channel = index * tile_channels;
    const int64_t channels = std::min<int64_t>(tile_channels, work.group_outputs - channel);
    for (int64_t t = 0; t < count; ++t) {
      const Tile& tile = tiles[t];
      Destination to{
          {nullptr, work.residual_pitch},
          {data.output + tile.first_pixel * work.output_pitch + channel, work.output_pitch}};
      if (data.residual != nullptr) {
        to.residual.data = data.residual + tile.first_pixel * work.residual_pitch + channel;
      }
      if (channels % lanes == 0) {
        const Lookahead ahead{next + t * depth * lookahead_step, lookahead_step};
        tile_kernel(tile.pixels, channels / lanes)(tile, panel, to, bounds, ahead);
      } else {
        multiply_ragged_tile(tile, panel, to, bounds, channels);
      }
    }
  }

  if (bounds.is_whole) return;
  const int64_t first = panels.begin * tile_channels;
  const int64_t channels = std::min(panels.end * tile_channels, work.group_outputs) - first;
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
    float* output = data.output + pixel * work.output_pitch + first;
    activate(work.activation, channels, output, output);
  }
}

}  // namespace infer::cpu::INFER_ISA
