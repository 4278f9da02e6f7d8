// Pixels from weighted patches of a map, with vectors over the channels.
#include "engine/cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// Blends `Count` vectors of channels from `at` on.
template <bool Max, int Count, bool Whole>
void blend_channels(const Blending& map, TapList rows, TapList columns, Place<Whole> at,
                    float* output) {
  Vector results[Count];
  unrolled<Count>([&](int v) { results[v] = broadcast(map.start); });
  for (const Tap* row = rows.begin; row != rows.end; ++row) {
    const float* line = map.input + row->index * map.row_pitch;
    for (const Tap* column = columns.begin; column != columns.end; ++column) {
      const float* pixel = line + column->index * map.pitch;
      const Vector weight = broadcast(row->weight * column->weight);
      unrolled<Count>([&](int v) {
        const Vector value = at.load(pixel + v * lanes);
        results[v] =
            Max ? larger(results[v], multiply(weight, value)) : fused(weight, value, results[v]);
      });
    }
  }
  unrolled<Count>([&](int v) { at.store(output + v * lanes, results[v]); });
}

template <bool Max, int Count>
int64_t blend_whole_vectors(const Blending& map, TapList rows, TapList columns, int64_t first,
                            float* output) {
  for (; first + Count * lanes <= map.channels; first += Count * lanes) {
    blend_channels<Max, Count>(map, rows, columns, Place<true>{first, lanes}, output);
  }
  return first;
}

template <bool Max>
void blend_pixel(const Blending& map, TapList rows, TapList columns, float* output) {
  int64_t first = blend_whole_vectors<Max, 8>(map, rows, columns, 0, output);
  first = blend_whole_vectors<Max, 2>(map, rows, columns, first, output);
  for (; first < map.channels; first += lanes) {
    const int64_t left = map.channels - first;
    blend_channels<Max, 1>(map, rows, columns, Place<false>{first, left < lanes ? left : lanes},
                           output);
  }
}

}  // namespace

[[INFER_FLATTEN]] void blend(const Blending& map, TapList rows, TapList columns, float* output) {
  map.takes_maximum ? blend_pixel<true>(map, rows, columns, output)
                    : blend_pixel<false>(map, rows, columns, output);
}

[[INFER_FLATTEN]] int64_t interpolate_inside(const Blending& shared, GridAxis y, GridAxis x,
                                             int64_t count, const float* grid, float* output) {
  constexpr int64_t few_channels = 4;  // They are faster one by one than in part of a vector.
  const Blending map = shared;         // A local copy is not reread after each store.
  for (int64_t i = 0; i < count; ++i, output += map.channels) {
    const double across = x.middle + grid[2 * i] * x.radius;
    const double down = y.middle + grid[2 * i + 1] * y.radius;
    if (!(across >= 0 && across < 2 * x.middle && down >= 0 && down < 2 * y.middle)) return i;
    const auto column = static_cast<int64_t>(across);
    const auto row = static_cast<int64_t>(down);
    const auto right = static_cast<float>(across - static_cast<double>(column));
    const auto below = static_cast<float>(down - static_cast<double>(row));
    const float weights[] = {(1 - below) * (1 - right), (1 - below) * right, below * (1 - right),
                             below * right};
    const float* top = map.input + row * map.row_pitch + column * map.pitch;
    const float* corners[] = {top, top + map.pitch, top + map.row_pitch,
                              top + map.row_pitch + map.pitch};
    if (map.channels <= few_channels) {
      unrolled<few_channels>([&](int c) {
        if (c >= map.channels) return;
        output[c] = weights[0] * corners[0][c] + weights[1] * corners[1][c] +
                    weights[2] * corners[2][c] + weights[3] * corners[3][c];
      });
    } else {
      for_each_vector(map.channels, [&](auto at) {
        Vector sum = broadcast(0);
        unrolled<4>([&](int k) { sum = fused(broadcast(weights[k]), at.load(corners[k]), sum); });
        at.store(output, sum);
      });
    }
  }
  return count;
}

}  // namespace infer::cpu::INFER_ISA
