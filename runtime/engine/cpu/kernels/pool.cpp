// Maximum and average pooling, with vectors over the channels.
#include "engine/cpu/kernels/finish.h"
#include "engine/cpu/kernels/taps.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// The taps of one output that fall on the input.
struct Patch {
  const std::byte* corner;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step;
  Vector scale;  ///< The result is `(pooled + offset) * scale`.
  Vector offset;
};

template <bool Max>
struct Floats {
  using Sum = Vector;
  static constexpr Element element = Element::float32;

  static Sum start() { return broadcast(Max ? -std::numeric_limits<float>::infinity() : 0.0F); }
  template <bool Whole>
  static Sum join(Sum sum, const std::byte* input, Place<Whole> at) {
    const Vector value = at.load(reinterpret_cast<const float*>(input));
    return Max ? larger(sum, value) : add(sum, value);
  }
  static Vector result(Sum sum, const Patch& patch) {
    return Max ? sum : multiply(sum, patch.scale);
  }
};

template <bool Max>
struct Bytes {
  using Sum = Words;
  static constexpr Element element = Element::byte;

  static Sum start() { return Words{}; }
  template <bool Whole>
  static Sum join(Sum sum, const std::byte* input, Place<Whole> at) {
    const Words value =
        Whole ? load_bytes(input + at.first) : load_bytes(input + at.first, at.count);
    return Max ? (sum > value ? sum : value) : sum + value;
  }
  static Vector result(Sum sum, const Patch& patch) {
    return multiply(add(to_floats(sum), patch.offset), patch.scale);
  }
};

/// Pools `Count` vectors of channels from `at` on.
template <typename Kind, int Count, bool Whole>
void pool_channels(const Patch& patch, Place<Whole> at, const Epilogue& epilogue, int64_t pixel) {
  typename Kind::Sum sums[Count];
  unrolled<Count>([&](int v) { sums[v] = Kind::start(); });
  for (int64_t i = 0; i < patch.rows; ++i) {
    for (int64_t j = 0; j < patch.columns; ++j) {
      const std::byte* input = patch.corner + i * patch.row_step + j * patch.column_step;
      unrolled<Count>([&](int v) {
        sums[v] = Kind::join(sums[v], input + v * lanes * size_of(Kind::element), at);
      });
    }
  }
  Vector results[Count];
  unrolled<Count>([&](int v) { results[v] = Kind::result(sums[v], patch); });
  finish<Count, Element::byte>(results, {epilogue, pixel, at.first, Count * at.count});
}

template <typename Kind>
[[INFER_FLATTEN]] void pool_rows(const Pooling& shared, Source input, Quantization quantization,
                                 const Epilogue& ending, Range rows) {
  constexpr int vectors = 4;
  const Pooling work = shared;  // Stores may alias anything, and would force a reread.
  const Epilogue epilogue = ending;
  const bool max = work.kind == Pooling::Kind::max;
  for (int64_t index = rows.begin; index < rows.end; ++index) {
    const int64_t y = index % work.y.output;
    const Range tap_rows = inner_taps(work.y, y);
    const int64_t top = index / work.y.output * work.y.input + window_start(work.y, y) +
                        tap_rows.begin * work.y.dilation;
    for (int64_t x = 0; x < work.x.output; ++x) {
      const Range tap_columns = inner_taps(work.x, x);
      const int64_t left = window_start(work.x, x) + tap_columns.begin * work.x.dilation;
      const int64_t height = tap_rows.end - tap_rows.begin;
      const int64_t width = tap_columns.end - tap_columns.begin;
      const Patch patch{
          .corner = input.data + (top * work.x.input + left) * input.stride,
          .rows = height,
          .columns = width,
          .row_step = work.y.dilation * work.x.input * input.stride,
          .column_step = work.x.dilation * input.stride,
          .scale = broadcast(quantization.scale * (max ? 1 : average_scale(work, y, x))),
          .offset = broadcast(static_cast<float>(-quantization.zero * (max ? 1 : height * width)))};
      const int64_t pixel = index * work.x.output + x;
      int64_t first = 0;
      for (; first + vectors * lanes <= work.channels; first += vectors * lanes) {
        pool_channels<Kind, vectors>(patch, Place<true>{first, lanes}, epilogue, pixel);
      }
      for (; first < work.channels; first += lanes) {
        const Place<false> at{first, std::min(lanes, work.channels - first)};
        pool_channels<Kind, 1>(patch, at, epilogue, pixel);
      }
    }
  }
}

}  // namespace

void pool(const Pooling& work, Source input, Quantization quantization, const Epilogue& epilogue,
          Range rows) {
  const bool max = work.kind == Pooling::Kind::max;
  const auto kernel = input.element == Element::byte
                          ? (max ? pool_rows<Bytes<true>> : pool_rows<Bytes<false>>)
                          : (max ? pool_rows<Floats<true>> : pool_rows<Floats<false>>);
  kernel(work, input, quantization, epilogue, rows);
}

}  // namespace infer::cpu::INFER_ISA
