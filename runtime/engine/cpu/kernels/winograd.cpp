// Winograd's transforms, with vectors over the channels. A tile is transformed down its columns and
// then along its rows, through a buffer in L1, so any two forms combine.
#include <algorithm>
#include <array>

#include "engine/cpu/kernels/packet.h"
#include "engine/cpu/kernels/winograd_matrices.h"
#include "engine/cpu/kernels/winograd_tiles.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// The channels that go through the buffer at a time.
constexpr int64_t buffer_channels = 64;
using TileBuffer = float[max_tile_points * buffer_channels];

/// Pixels on parallel lines: the columns of a tile, or its rows.
template <typename Float>
struct Lines {
  Float* data = nullptr;
  int64_t along = 0;   ///< From one pixel of a line to the next.
  int64_t across = 0;  ///< From one line to the next.
};

/// One transform, applied to each of `count` lines.
struct Pass {
  Lines<const float> from;
  Lines<float> to;
  int64_t count;
  int64_t channels;
  /// The pixels of a line that lie in the feature map, and `data` points at the first of them.
  /// Other inputs are zero, and other outputs are dropped.
  Range present;
};

/// What follows a tile's last transform.
struct Ending {
  const float* bias;
  Lines<const float> residual;
  Bounds bounds;
};

/// The sum of `weight(k) * values[k]` over every `Step`th `k` from `First`. The weights are known
/// at compile time, so a zero costs nothing and a one no multiplication.
template <int First, int Step, int Count, typename Weight>
Vector combination(const Vector (&values)[Count], const Weight& weight) {
  Vector sum = broadcast(0);
  bool is_empty = true;
  for (const bool ones : {true, false}) {
    unrolled<(Count - First + Step - 1) / Step>([&](int term) {
      const int k = First + term * Step;
      const auto factor = static_cast<float>(weight(k));
      if (factor == 0 || (factor == 1) != ones) return;
      if (ones) {
        sum = is_empty ? values[k] : add(sum, values[k]);
      } else {
        sum = is_empty ? multiply(broadcast(factor), values[k])
                       : fused(broadcast(factor), values[k], sum);
      }
      is_empty = false;
    });
  }
  return sum;
}

/// Multiplies each line by the matrix that `Make` gives for form number `Form`.
template <PointMatrix (*Make)(WinogradForm), int Form>
[[INFER_FLATTEN]] void to_points(Pass pass) {
  static constexpr PointMatrix matrix = Make(winograd_forms[Form]);
  const auto row = [](int i) { return [i](int k) { return matrix.at[i][k]; }; };
  const unsigned present = (1U << pass.present.end) - (1U << pass.present.begin);
  for (int64_t line = 0; line < pass.count; ++line) {
    for (int64_t channel = 0; channel < pass.channels; channel += lanes) {
      Vector values[matrix.columns];
      int64_t from = line * pass.from.across + channel;
      unrolled<matrix.columns>([&](int k) {
        values[k] = broadcast(0);
        if (__builtin_expect((present >> k & 1U) == 0, 0)) return;
        values[k] = load(pass.from.data + from);
        from += pass.from.along;
      });
      int64_t to = line * pass.to.across + channel;
      const auto emit = [&](Vector value) {
        store(pass.to.data + to, value);
        to += pass.to.along;
      };
      emit(combination<0, 1>(values, row(0)));
      unrolled<matrix.points / 2 - 1>([&](int pair) {
        const Vector even = combination<0, 2>(values, row(1 + 2 * pair));
        const Vector odd = combination<1, 2>(values, row(1 + 2 * pair));
        emit(add(even, odd));
        emit(subtract(even, odd));
      });
      emit(combination<0, 1>(values, row(matrix.points - 1)));
    }
  }
}

/// Carries one vector of a line's points back to its outputs.
template <int Form, int Outputs>
void interpolate(const float* from, int64_t along, Vector (&outputs)[Outputs]) {
  static constexpr PointMatrix matrix = output_matrix(winograd_forms[Form]);
  constexpr int pairs = matrix.points / 2 - 1;
  Vector folded[2][pairs];  // Even outputs need the sum of each pair, and odd ones the difference.
  unrolled<pairs>([&](int pair) {
    const Vector plus = load(from + (1 + 2 * pair) * along);
    const Vector minus = load(from + (2 + 2 * pair) * along);
    folded[0][pair] = add(plus, minus);
    folded[1][pair] = subtract(plus, minus);
  });
  unrolled<Outputs>([&](int k) {
    outputs[k] =
        combination<0, 1>(folded[k % 2], [k](int pair) { return matrix.at[1 + 2 * pair][k]; });
  });
  outputs[0] = add(outputs[0], load(from));
  outputs[Outputs - 1] = add(outputs[Outputs - 1], load(from + (matrix.points - 1) * along));
}

/// `last` is null for a tile's first pass of two.
template <int Form>
[[INFER_FLATTEN]] void from_points(Pass pass, const Ending* last) {
  constexpr int count = winograd_forms[Form].outputs;
  const Ending ending = last != nullptr ? *last : Ending{nullptr, {}, Bounds({})};
  const auto each_present = [&](const auto& visit) {
    unrolled<count>([&](int k) {
      if (__builtin_expect(k < pass.present.end, 1)) visit(k);
    });
  };
  for (int64_t line = 0; line < pass.count; ++line) {
    for (int64_t channel = 0; channel < pass.channels; channel += lanes) {
      Vector outputs[count];
      interpolate<Form>(pass.from.data + line * pass.from.across + channel, pass.from.along,
                        outputs);
      if (ending.bias != nullptr) {
        unrolled<count>([&](int k) { outputs[k] = add(outputs[k], load(ending.bias + channel)); });
      }
      if (const auto& [residual, along, across] = ending.residual; residual != nullptr) {
        const float* first = residual + line * across + channel;
        each_present(
            [&, step = along](int k) { outputs[k] = add(outputs[k], load(first + k * step)); });
      }
      ending.bounds.apply(outputs);
      float* to = pass.to.data + line * pass.to.across + channel;
      each_present([&](int k) { store(to + k * pass.to.along, outputs[k]); });
    }
  }
}

struct Transforms {
  void (*weights)(Pass);
  void (*inputs)(Pass);
  void (*outputs)(Pass, const Ending*);
};

/// `form` must not be 0, which stands for no transform.
const Transforms& transforms(int form) {
  static constexpr auto table = []<int... I>(std::integer_sequence<int, I...>) {
    return std::array{Transforms{to_points<weight_matrix, I + 1>, to_points<input_matrix, I + 1>,
                                 from_points<I + 1>}...};
  }
  (std::make_integer_sequence<int, winograd_form_count - 1>{});
  return table[form - 1];
}

/// Carries the `rows` and `columns` that are present of a tile to its points. `from` is given as
/// columns, and `transform` is the member of Transforms to use.
void spread_tile(Tiling tiling, void (*Transforms::*transform)(Pass), Lines<const float> from,
                 Range rows, Range columns, int64_t channels, Strided<float> points) {
  const Lines<float> single{points.data, points.stride};
  if (tiling.x == 0) return (transforms(tiling.y).*transform)({from, single, 1, channels, rows});
  if (tiling.y == 0) {
    return (transforms(tiling.x).*
            transform)({{from.data, from.across}, single, 1, channels, columns});
  }
  const int64_t width = winograd_forms[tiling.x].points;
  alignas(Vector) TileBuffer buffer;
  for (int64_t first = 0; first < channels; first += buffer_channels) {
    const int64_t count = std::min(buffer_channels, channels - first);
    (transforms(tiling.y).*transform)({{from.data + first, from.along, from.across},
                                       {buffer, width * count, count},
                                       columns.end - columns.begin,
                                       count,
                                       rows});
    (transforms(tiling.x).*transform)({{buffer, count, width * count},
                                       {points.data + first, points.stride, width * points.stride},
                                       winograd_forms[tiling.y].points,
                                       count,
                                       columns});
  }
}

/// Carries a tile's points back to its first `rows` and `columns`. `to` and the residual are given
/// as columns.
void gather_tile(Tiling tiling, Strided<const float> points, int64_t channels, int64_t rows,
                 int64_t columns, Lines<float> to, Ending ending) {
  Lines<const float> from{points.data, points.stride};
  alignas(Vector) TileBuffer buffer;
  if (tiling.x == 0) {
    return transforms(tiling.y).outputs({from, to, 1, channels, {0, rows}}, &ending);
  }
  if (tiling.y != 0) {
    const int64_t width = winograd_forms[tiling.x].points;
    transforms(tiling.y).outputs({{points.data, width * points.stride, points.stride},
                                  {buffer, width * channels, channels},
                                  width,
                                  channels,
                                  {0, rows}},
                                 nullptr);
    from = {buffer, channels, width * channels};
  }
  std::swap(to.along, to.across);
  std::swap(ending.residual.along, ending.residual.across);
  transforms(tiling.x).outputs({from, to, rows, channels, {0, columns}}, &ending);
}

/// The columns of a map of floats that is `width` pixels wide.
template <typename Float, typename Byte>
Lines<Float> columns_of(Pixels<Byte> map, int64_t width) {
  const int64_t pitch = map.stride / word_bytes;
  return {reinterpret_cast<Float*>(map.data), width * pitch, pitch};
}

}  // namespace

void winograd_weights(Tiling tiling, int64_t count, const float* taps, Strided<float> points) {
  const int64_t columns = winograd_forms[tiling.x].taps;
  spread_tile(tiling, &Transforms::weights, {taps, columns * count, count},
              {0, winograd_forms[tiling.y].taps}, {0, columns}, count, points);
}

void winograd_inputs(const Convolution& work, Tiling tiling, const float* input, Range tiles,
                     Strided<float> points) {
  const auto present = [](const Axis& axis, int form, int64_t start) {
    return Range{std::max<int64_t>(0, -start),
                 std::min<int64_t>(winograd_forms[form].points, axis.input - start)};
  };
  const int64_t row_pitch = work.x.input * work.input_pitch;
  for_each_tile(work, tiling, tiles, [&](int64_t index, int64_t image, int64_t y, int64_t x) {
    const int64_t top = y - work.y.pad_before;
    const int64_t left = x - work.x.pad_before;
    const Range rows = present(work.y, tiling.y, top);
    const Range columns = present(work.x, tiling.x, left);
    const float* corner = input + (image * work.y.input + top + rows.begin) * row_pitch +
                          (left + columns.begin) * work.input_pitch;
    spread_tile(tiling, &Transforms::inputs, {corner, row_pitch, work.input_pitch}, rows, columns,
                work.group_inputs, {points.data + index * work.group_inputs, points.stride});
  });
}

void winograd_outputs(const Convolution& work, Tiling tiling, const float* bias,
                      const Epilogue& epilogue, Range tiles, Strided<const float> points) {
  static_assert(winograd_slice <= buffer_channels);
  const int64_t channels = work.group_outputs;
  for_each_tile(work, tiling, tiles, [&](int64_t index, int64_t image, int64_t y, int64_t x) {
    const int64_t pixel = (image * work.y.output + y) * work.x.output + x;
    const int64_t rows = std::min<int64_t>(winograd_forms[tiling.y].outputs, work.y.output - y);
    const int64_t columns = std::min<int64_t>(winograd_forms[tiling.x].outputs, work.x.output - x);
    gather_tile(tiling, {points.data + index * channels, points.stride}, channels, rows, columns,
                columns_of<float>(epilogue.output.from(pixel), work.x.output),
                {bias, columns_of<const float>(epilogue.residual.from(pixel), work.x.output),
                 Bounds(epilogue.activation)});
    for (int64_t row = 0; row < rows; ++row) {
      finish_activation(epilogue.activation, columns, channels,
                        epilogue.output.from(pixel + row * work.x.output));
    }
  });
}

}  // namespace infer::cpu::INFER_ISA
