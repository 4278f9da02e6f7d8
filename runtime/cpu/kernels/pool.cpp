// Maximum and average pooling, with vectors over the channels.
#include "cpu/kernels/packet.h"
#include "cpu/kernels/taps.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// The taps of one output that fall on the input.
struct Patch {
  const float* corner;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step;
  float scale;
};

/// Pools `Count` Vs of channels at a time from `channel` on. Returns the first that it left.
template <bool Max, typename V, int Count>
int64_t pool_channels(Patch patch, int64_t channel, int64_t channels, float* output) {
  constexpr int64_t width = lanes_of<V>;
  for (; channel + Count * width <= channels; channel += Count * width) {
    V results[Count];
    for (V& result : results) {
      result = broadcast<V>(Max ? -std::numeric_limits<float>::infinity() : 0.0F);
    }
    for (int64_t i = 0; i < patch.rows; ++i) {
      for (int64_t j = 0; j < patch.columns; ++j) {
        const float* input = patch.corner + i * patch.row_step + j * patch.column_step + channel;
        for (int v = 0; v < Count; ++v) {
          const V value = load<V>(input + v * width);
          results[v] = Max ? larger(results[v], value) : add(results[v], value);
        }
      }
    }
    for (int v = 0; v < Count; ++v) {
      store(output + channel + v * width,
            Max ? results[v] : multiply(results[v], broadcast<V>(patch.scale)));
    }
  }
  return channel;
}

template <bool Max>
void pool_rows(const Pooling& work, const float* input, float* output, Range rows) {
  for (int64_t index = rows.begin; index < rows.end; ++index) {
    const int64_t y = index % work.y.output;
    const Range tap_rows = inner_taps(work.y, y);
    const int64_t top = index / work.y.output * work.y.input + window_start(work.y, y) +
                        tap_rows.begin * work.y.dilation;
    for (int64_t x = 0; x < work.x.output; ++x) {
      const Range tap_columns = inner_taps(work.x, x);
      const int64_t left = window_start(work.x, x) + tap_columns.begin * work.x.dilation;
      const Patch patch{.corner = input + (top * work.x.input + left) * work.input_pitch,
                        .rows = tap_rows.end - tap_rows.begin,
                        .columns = tap_columns.end - tap_columns.begin,
                        .row_step = work.y.dilation * work.x.input * work.input_pitch,
                        .column_step = work.x.dilation * work.input_pitch,
                        .scale = Max ? 1 : average_scale(work, y, x)};
      float* pixel = output + (index * work.x.output + x) * work.output_pitch;
      int64_t channel = pool_channels<Max, Vector, 4>(patch, 0, work.channels, pixel);
      channel = pool_channels<Max, Vector, 1>(patch, channel, work.channels, pixel);
      pool_channels<Max, float, 1>(patch, channel, work.channels, pixel);
    }
  }
}

}  // namespace

void pool(const Pooling& work, const float* input, float* output, Range rows) {
  (work.kind == Pooling::Kind::max ? pool_rows<true> : pool_rows<false>)(work, input, output, rows);
}

}  // namespace infer::cpu::INFER_ISA
