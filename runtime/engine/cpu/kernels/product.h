// A matrix product over packed weights, for pixels whose inputs are evenly spaced.
#pragma once

#include "engine/cpu/kernels/multiply_tile.h"

namespace infer::cpu::INFER_ISA {

/// `count` tiles of one size, from pixel `first` on.
template <typename Dot, int Pixels, int Vectors>
struct EqualTiles {
  [[INFER_FLATTEN]] static void run(const Product& work, Panel<Dot> panel, int64_t first,
                                    int64_t count, Destination to, Lookahead& shared_ahead) {
    // Local copies, since the compiler would reread anything else after each store.
    const int64_t stride = work.input.stride;
    Lookahead ahead = shared_ahead;
    const std::byte* input = work.input.data + first * stride;
    to.skip(first);
    for (; count > 0; --count, input += Pixels * stride, to.skip(Pixels)) {
      if (work.upcoming != nullptr) fetch_some(*work.upcoming);
      TileSums<Dot, Pixels, Vectors> sums(panel, 0, to);
      for (int64_t run = 0; run < (Dot::element == Element::int16 ? 1 : work.runs); ++run) {
        const std::byte* inputs[Pixels];
        unrolled<Pixels>([&](int p) { inputs[p] = input + run * work.run_stride + p * stride; });
        sums.add_run(inputs, work.run_length, ahead);
      }
      sums.finish(to, {input + work.run_length * word_bytes, stride});
    }
    shared_ahead = ahead;
  }
};

/// The product for a single pixel. It uses each weight once, so memory sets its speed. Memory is
/// fastest when several panels are read side by side, without prefetch instructions.
template <typename Dot, int Streams>
[[INFER_FLATTEN]] void multiply_pixel(const Product& work, int64_t first) {
  constexpr int vectors = Streams * tile_vectors;
  const auto panel = [&](int v) {
    return Panel<Dot>(work.panels, work.run_length, first / tile_channels + v / tile_vectors);
  };
  Vector sums[vectors];
  const float* weights[vectors];
  unrolled<vectors>([&](int v) {
    sums[v] = panel(v).start(v % tile_vectors);
    weights[v] = panel(v).weights() + v % tile_vectors * lanes;
  });
  for (int64_t k = 0; k < work.run_length; ++k) {
    const Vector input = broadcast_word(work.input.data + k * word_bytes);
    unrolled<vectors>(
        [&](int v) { sums[v] = Dot::add(input, load(weights[v] + k * tile_channels), sums[v]); });
  }
  Vector copies[vectors];
  const std::byte* end = work.input.data + work.run_length * word_bytes;
  unrolled<vectors>([&](int v) { copies[v] = panel(v).scaled(sums[v], v % tile_vectors, end); });
  finish_slowly(copies, 1,
                {work.epilogue, 0, first, std::min(vectors * lanes, work.channels - first)});
}

template <typename Dot>
void product(const Product& work) {
  int64_t first = 0;
  if (!Dot::saturates && work.pixels == 1 && work.runs == 1 &&
      work.epilogue.output.element != Element::sum) {
    constexpr int streams = 3;
    for (; first + (streams - 1) * tile_channels < work.channels;
         first += streams * tile_channels) {
      multiply_pixel<Dot, streams>(work, first);
    }
  }
  const EvenTiles tiles(work.pixels);
  for (; first < work.channels; first += tile_channels) {
    const Panel<Dot> panel(work.panels, work.runs * work.run_length, first / tile_channels);
    const Destination to(work.epilogue, 0, first, std::min(tile_channels, work.channels - first));
    Lookahead ahead(panel.end, tiles.count);
    const auto run = [&](int64_t size, int64_t first_pixel, int64_t count) {
      tile_kernel<EqualTiles, Dot>(size, to.channels)(work, panel, first_pixel, count, to, ahead);
    };
    if (tiles.large > 0) run(tiles.size + 1, 0, tiles.large);
    run(tiles.size, tiles.large * (tiles.size + 1), tiles.count - tiles.large);
  }
  finish_activation(work.epilogue.activation, work.pixels, work.channels, work.epilogue.output);
}

/// The members of ProductKernels that follow from `Dot` alone.
template <typename Dot>
constexpr ProductKernels products_on(const char* name) noexcept {
  return {name,        Dot::feature,   Dot::element,
          tile_pixels, tile_channels,  Dot::vectors_a_cycle,
          Dot::centre, Dot::saturates, product<Dot>};
}

}  // namespace infer::cpu::INFER_ISA
