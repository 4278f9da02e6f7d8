// Any dense convolution, as a matrix product that is never materialised: a tile of pixels follows
// pointers to its inputs, and padding points at zeros.
#pragma once

#include "engine/cpu/kernels/product.h"
#include "engine/cpu/kernels/tiles.h"

namespace infer::cpu::INFER_ISA {

template <typename Dot, int Pixels, int Vectors>
struct IndirectTile {
  [[INFER_FLATTEN]] static void run(const Tile& tile, int64_t first_byte, const Panel<Dot>& panel,
                                    const Destination& shared, Lookahead& shared_ahead) {
    Lookahead ahead = shared_ahead;
    TileSums<Dot, Pixels, Vectors> sums(panel, tile.skipped, shared);
    for (int64_t run = 0; run < tile.runs; ++run) {
      const std::byte* inputs[Pixels];
      unrolled<Pixels>([&](int p) { inputs[p] = tile.sources[run * Pixels + p] + first_byte; });
      sums.add_run(inputs, tile.run_length, ahead);
    }
    shared_ahead = ahead;
    sums.finish(Destination(shared));  // A local copy is not reread after each store.
  }
};

template <typename Dot>
void dense(const Convolution& work, const ConvolutionData& data, Range pixels, Range panels,
           const std::byte** sources) {
  const EvenTiles cut(pixels.end - pixels.begin);
  Tile tiles[max_block_tiles];
  TileMaker maker(work, data, pixels.begin, sources);
  for (int64_t t = 0; t < cut.count; ++t) tiles[t] = maker.make(cut.size + (t < cut.large ? 1 : 0));

  const int64_t group_panels = divide_up(work.group_outputs, tile_channels);
  for (int64_t index = panels.begin; index < panels.end; ++index) {
    const Panel<Dot> panel(data.filter, work.y.kernel * work.x.kernel * work.group_inputs, index);
    const int64_t group = index / group_panels;
    const int64_t in_group = index % group_panels * tile_channels;
    Destination to(data.epilogue, pixels.begin, group * work.group_outputs + in_group,
                   std::min(tile_channels, work.group_outputs - in_group));
    const Target output = to.output;
    Lookahead ahead(panel.end, cut.count);
    for (int64_t t = 0; t < cut.count; ++t) {
      if (data.upcoming != nullptr) fetch_some(*data.upcoming);
      tile_kernel<IndirectTile, Dot>(tiles[t].pixels, to.channels)(
          tiles[t], group * work.group_inputs * word_bytes, panel, to, ahead);
      to.skip(tiles[t].pixels);
    }
    finish_activation(data.epilogue.activation, pixels.end - pixels.begin, to.channels, output);
  }
}

/// The ProductKernels of an arithmetic that can read maps in place, without staging.
template <typename Dot>
constexpr ProductKernels direct_products_on(const char* name) noexcept {
  ProductKernels kernels = products_on<Dot>(name);
  kernels.dense = dense<Dot>;
  return kernels;
}

}  // namespace infer::cpu::INFER_ISA
