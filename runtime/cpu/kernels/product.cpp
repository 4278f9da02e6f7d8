// A matrix product over packed weights, for pixels whose inputs are evenly spaced.
#include "cpu/kernels/multiply_tile.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// For at most `channels` from `first` on.
Destination destination(const Product& work, int64_t first, int64_t channels) {
  const auto [residual, residual_pitch] = work.residual;
  return {{residual != nullptr ? residual + first : nullptr, residual_pitch},
          {work.output.data + first, work.output.stride},
          std::min(channels, work.channels - first),
          Bounds(work.activation)};
}

/// `count` tiles of one size, from pixel `first` on.
template <int Pixels, int Vectors>
struct EqualTiles {
  [[gnu::flatten]] static void run(const Product& work, const float* panel, int64_t first,
                                   int64_t count, Destination to, Lookahead& shared_ahead) {
    // Stores may alias anything, and would force what is not local to be reread.
    const int64_t stride = work.input.stride;
    Lookahead ahead = shared_ahead;
    const float* input = work.input.data + first * stride;
    to.skip(first);
    for (; count > 0; --count, input += Pixels * stride, to.skip(Pixels)) {
      if (work.upcoming != nullptr) fetch_some(*work.upcoming);
      TileSums<Pixels, Vectors> sums(panel, to);
      const float* weights = panel + tile_channels;
      for (int64_t run = 0; run < work.runs; ++run) {
        const float* inputs[Pixels];
        unrolled<Pixels>([&](int p) { inputs[p] = input + run * work.run_pitch + p * stride; });
        weights = sums.add_run(inputs, work.run_length, weights, ahead);
      }
      sums.finish(to);
    }
    shared_ahead = ahead;
  }
};

/// A single pixel uses each weight once, so it waits for memory. That comes faster in several
/// streams than in one, and without prefetch instructions.
template <int Panels>
[[gnu::flatten]] void multiply_pixel(const Product& work, int64_t first) {
  constexpr int vectors = Panels * tile_vectors;
  const int64_t panel_size = (1 + work.run_length) * tile_channels;
  const float* row = work.panels + first / tile_channels * panel_size;
  const auto weights = [&](int v) {
    return load(row + v / tile_vectors * panel_size + v % tile_vectors * lanes);
  };
  Vector sums[vectors];
  unrolled<vectors>([&](int v) { sums[v] = weights(v); });
  for (int64_t k = 0; k < work.run_length; ++k) {
    row += tile_channels;
    const Vector input = broadcast(work.input.data[k]);
    unrolled<vectors>([&](int v) { sums[v] = fused(input, weights(v), sums[v]); });
  }
  Vector copies[vectors];
  unrolled<vectors>([&](int v) { copies[v] = sums[v]; });
  store_ragged(copies, 1, destination(work, first, vectors * lanes));
}

}  // namespace

[[gnu::noinline]] void fetch_some(Upcoming& upcoming) {
  int64_t lines = upcoming.lines_a_tile;
  int64_t channel = upcoming.next_channel;
  while (lines > 0 && upcoming.next_region < Upcoming::max_regions) {
    Upcoming::Region& region = upcoming.regions[upcoming.next_region];
    if (region.data == nullptr || region.pixels == 0) {
      ++upcoming.next_region;
      continue;
    }
    for (; lines > 0 && channel < region.channels; --lines, channel += Upcoming::line_floats) {
      __builtin_prefetch(region.data + channel, 0, 2);
    }
    if (channel < region.channels) break;
    channel = 0;
    if (--region.pixels > 0) region.data += region.pitch;
  }
  upcoming.next_channel = channel;
}

[[gnu::noinline]] void store_ragged(const Vector* sums, int64_t pixels, const Destination& to) {
  for (int64_t p = 0; p < pixels; ++p) {
    for (int64_t channel = 0; channel < to.channels; channel += lanes) {
      const int64_t count = std::min(lanes, to.channels - channel);
      Vector sum[] = {*sums++};
      if (to.residual.data != nullptr) {
        sum[0] = add(sum[0], load_part(to.residual.data + p * to.residual.stride + channel, count));
      }
      to.bounds.apply(sum);
      store_part(to.output.data + p * to.output.stride + channel, sum[0], count);
    }
  }
}

void scale(int64_t pixels, int64_t channels, const float* input, const float* factors,
           float* output) {
  for (; pixels > 0; --pixels, input += channels, output += channels) {
    int64_t i = 0;
    for (; i + lanes <= channels; i += lanes) {
      store(output + i, multiply(load(input + i), load(factors + i)));
    }
    for (; i < channels; ++i) output[i] = input[i] * factors[i];
  }
}

void product(const Product& work) {
  const EvenTiles tiles(work.pixels);
  const int64_t panel_size = (1 + work.runs * work.run_length) * tile_channels;
  int64_t first = 0;
  if (work.pixels == 1 && work.runs == 1) {
    constexpr int streams = 3;
    for (; first + (streams - 1) * tile_channels < work.channels;
         first += streams * tile_channels) {
      multiply_pixel<streams>(work, first);
    }
  }
  const float* panel = work.panels + first / tile_channels * panel_size;
  for (; first < work.channels; first += tile_channels, panel += panel_size) {
    const Destination to = destination(work, first, tile_channels);
    Lookahead ahead(panel + panel_size, tiles.count);
    if (tiles.large > 0) {
      tile_kernel<EqualTiles>(tiles.size + 1, to.channels)(work, panel, 0, tiles.large, to, ahead);
    }
    tile_kernel<EqualTiles>(tiles.size, to.channels)(work, panel, tiles.large * (tiles.size + 1),
                                                     tiles.count - tiles.large, to, ahead);
  }
  finish_activation(work.activation, work.pixels, work.channels, work.output);
}

}  // namespace infer::cpu::INFER_ISA
