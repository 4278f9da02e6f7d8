// Any dense convolution, as a matrix product that is never materialised: a tile of pixels follows
// pointers to its inputs, and padding points at zeros.
#include "cpu/kernels/multiply_tile.h"
#include "cpu/kernels/tiles.h"

namespace infer::cpu::INFER_ISA {
namespace {

template <int Pixels, int Vectors>
struct IndirectTile {
  [[gnu::flatten]] static void run(const Tile& tile, int64_t first_input, const float* panel,
                                   Destination to, Lookahead& shared_ahead) {
    Lookahead ahead = shared_ahead;
    TileSums<Pixels, Vectors> sums(panel, to);
    const float* weights = panel + (1 + tile.skipped) * tile_channels;
    for (int64_t run = 0; run < tile.runs; ++run) {
      const float* inputs[Pixels];
      unrolled<Pixels>([&](int p) { inputs[p] = tile.sources[run * Pixels + p] + first_input; });
      weights = sums.add_run(inputs, tile.run_length, weights, ahead);
    }
    shared_ahead = ahead;
    sums.finish(to);
  }
};

}  // namespace

void dense(const Convolution& work, const ConvolutionData& data, Range pixels, Range panels,
           const float** sources) {
  const EvenTiles cut(pixels.end - pixels.begin);
  Tile tiles[max_block_tiles];
  TileMaker maker(work, data, pixels.begin, sources);
  for (int64_t t = 0; t < cut.count; ++t) tiles[t] = maker.make(cut.size + (t < cut.large ? 1 : 0));

  const int64_t panel_size =
      (1 + work.y.kernel * work.x.kernel * work.group_inputs) * tile_channels;
  const int64_t group_panels = divide_up(work.group_outputs, tile_channels);
  for (int64_t index = panels.begin; index < panels.end; ++index) {
    const float* panel = data.filter + index * panel_size;
    const int64_t group = index / group_panels;
    const int64_t in_group = index % group_panels * tile_channels;
    const int64_t first = group * work.group_outputs + in_group;
    Destination to{
        {data.residual != nullptr ? data.residual + first : nullptr, work.residual_pitch},
        {data.output + first, work.output_pitch},
        std::min(tile_channels, work.group_outputs - in_group),
        Bounds(work.activation)};
    to.skip(pixels.begin);
    const Strided<float> output = to.output;
    Lookahead ahead(panel + panel_size, cut.count);
    for (int64_t t = 0; t < cut.count; ++t) {
      if (data.upcoming != nullptr) fetch_some(*data.upcoming);
      tile_kernel<IndirectTile>(tiles[t].pixels, to.channels)(tiles[t], group * work.group_inputs,
                                                              panel, to, ahead);
      to.skip(tiles[t].pixels);
    }
    finish_activation(work.activation, pixels.end - pixels.begin, to.channels, output);
  }
}

}  // namespace infer::cpu::INFER_ISA
