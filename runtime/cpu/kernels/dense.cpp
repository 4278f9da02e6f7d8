// Dense convolution, 1x1 included, as a matrix product that is never materialised: a tile of pixels
// follows pointers to its inputs, and padding points at zeros.
#include <algorithm>
#include <array>

#include "cpu/kernels/packet.h"
#include "cpu/kernels/tiles.h"

namespace infer::cpu::INFER_ISA {
namespace {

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
[[gnu::flatten]] void multiply_tile(const Tile& tile, const float* panel, const Destination& to,
                                    Bounds bounds, Lookahead ahead) {
  Vector sums[Pixels][Vectors];
  unrolled<Pixels>([&](int64_t p) {
    unrolled<Vectors>([&](int64_t v) { sums[p][v] = load(panel + v * lanes); });
    __builtin_prefetch(to.output.data + p * to.output.stride, 1);
  });
  if (to.residual.data != nullptr) {
    unrolled<Pixels>(
        [&](int64_t p) { __builtin_prefetch(to.residual.data + p * to.residual.stride); });
  }

  const float* weights = panel + (1 + tile.skipped) * tile_channels;
  for (int64_t run = 0; run < tile.runs; ++run) {
    const float* inputs[Pixels];
    unrolled<Pixels>([&](int64_t p) { inputs[p] = tile.sources[run * Pixels + p]; });
    for (int64_t k = 0; k < tile.run_length; ++k, weights += tile_channels) {
      __builtin_prefetch(ahead.next, 0, 2);
      ahead.next += ahead.step;
      Vector row[Vectors];
      unrolled<Vectors>([&](int64_t v) { row[v] = load(weights + v * lanes); });
      unrolled<Pixels>([&](int64_t p) {
        const Vector input = broadcast(inputs[p][k]);
        unrolled<Vectors>([&](int64_t v) { sums[p][v] = fused(input, row[v], sums[p][v]); });
      });
    }
  }

  const Destination local = to;  // Stores may alias anything, and would force `to` to be reread.
  if (local.residual.data != nullptr) {
    unrolled<Pixels>([&](int64_t p) {
      const float* residual = local.residual.data + p * local.residual.stride;
      unrolled<Vectors>(
          [&](int64_t v) { sums[p][v] = add(sums[p][v], load(residual + v * lanes)); });
    });
  }
  unrolled<Pixels>([&](int64_t p) {
    float* output = local.output.data + p * local.output.stride;
    unrolled<Vectors>([&](int64_t v) { store(output + v * lanes, bounds.apply(sums[p][v])); });
  });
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
