// Depthwise convolution, with vectors over the channels.
#include <algorithm>

#include "cpu/kernels/packet.h"
#include "cpu/kernels/taps.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// Neighbouring outputs in one row. Eight sums hide the latency of two FMA units.
constexpr int strip_pixels = 8;

/// One row of the output.
struct Row {
  const Convolution& work;
  const float* image;  ///< The first pixel of this row's input image.
  const float* filter;
  const float* residual;
  float* output;
  int64_t top;  ///< The input row under the window's first row of taps.
  Range taps;   ///< The rows of taps that fall on the input.
  Bounds bounds;

  [[nodiscard]] const float* input(int64_t tap_row) const {
    return image + (top + tap_row * work.y.dilation) * work.x.input * work.input_pitch;
  }

  /// The bias of `channel`. Its weights follow, a vector apart.
  [[nodiscard]] const float* panel(int64_t channel) const {
    return filter + channel / lanes * lanes * (1 + work.y.kernel * work.x.kernel) + channel % lanes;
  }
};

/// Any window, for one pixel and one V of channels.
template <typename V>
void convolve_pixel(const Row& row, int64_t x, int64_t channel) {
  const Convolution& work = row.work;
  const float* panel = row.panel(channel);
  const Range columns = inner_taps(work.x, x);
  V sum = load<V>(panel);
  for (int64_t i = row.taps.begin; i < row.taps.end; ++i) {
    for (int64_t j = columns.begin; j < columns.end; ++j) {
      const int64_t column = window_start(work.x, x) + j * work.x.dilation;
      sum = fused(load<V>(row.input(i) + column * work.input_pitch + channel),
                  load<V>(panel + (1 + i * work.x.kernel + j) * lanes), sum);
    }
  }
  if (row.residual != nullptr) {
    sum = add(sum, load<V>(row.residual + x * work.residual_pitch + channel));
  }
  store(row.output + x * work.output_pitch + channel, row.bounds.apply(sum));
}

/// A strip of outputs from `x` on, for all whole vectors of channels. Each input is loaded once and
/// feeds every sum whose window covers it. An `Edge` strip may reach past either end of the row.
template <int Kernel, int Stride, bool Edge>
void convolve_strip(const Row& row, int64_t x) {
  constexpr int span = (strip_pixels - 1) * Stride + Kernel;
  const Convolution& work = row.work;
  const int64_t pitch = work.input_pitch;
  const int64_t output_pitch = work.output_pitch;
  const int64_t row_pitch = work.y.dilation * work.x.input * pitch;
  const int64_t left = window_start(work.x, x);
  const Range inside{-left, work.x.input - left};
  const int64_t pixels = Edge ? std::min<int64_t>(strip_pixels, work.x.output - x) : strip_pixels;
  const int64_t channels = work.groups / lanes * lanes;
  const int64_t panel_size = (1 + work.y.kernel * Kernel) * lanes;
  const int64_t corner = (row.top * work.x.input + left) * pitch;
  const Row local = row;  // Stores may alias anything, and would force `row` to be reread.

  const float* panel = local.filter;
  for (int64_t channel = 0; channel < channels; channel += lanes, panel += panel_size) {
    Vector sums[strip_pixels];
    for (Vector& sum : sums) sum = load(panel);
    for (int64_t i = local.taps.begin; i < local.taps.end; ++i) {
      Vector weights[Kernel];
      for (int j = 0; j < Kernel; ++j) weights[j] = load(panel + (1 + i * Kernel + j) * lanes);
      int64_t offset = corner + i * row_pitch + channel;
#pragma GCC unroll 32
      for (int column = 0; column < span; ++column, offset += pitch) {
        if (Edge && (column < inside.begin || column >= inside.end)) continue;
        const Vector input = load(local.image + offset);
#pragma GCC unroll 8
        for (int p = 0; p < strip_pixels; ++p) {
          const int j = column - p * Stride;
          if (j >= 0 && j < Kernel) sums[p] = fused(input, weights[j], sums[p]);
        }
      }
    }
#pragma GCC unroll 8
    for (int p = 0; p < strip_pixels; ++p) {
      if (p >= pixels) break;
      if (local.residual != nullptr) {
        sums[p] = add(sums[p], load(local.residual + (x + p) * work.residual_pitch + channel));
      }
      store(local.output + (x + p) * output_pitch + channel, local.bounds.apply(sums[p]));
    }
  }
}

template <int Kernel, int Stride>
void convolve_strips(const Row& row) {
  const Axis& axis = row.work.x;
  for (int64_t x = 0; x < axis.output; x += strip_pixels) {
    const int64_t last = x + strip_pixels - 1;
    if (last >= axis.output || !is_inside(axis, x) || !is_inside(axis, last)) {
      convolve_strip<Kernel, Stride, true>(row, x);
    } else {
      convolve_strip<Kernel, Stride, false>(row, x);
    }
  }
}

void convolve_pixels(const Row& row) {
  for (int64_t x = 0; x < row.work.x.output; ++x) {
    for (int64_t channel = 0; channel + lanes <= row.work.groups; channel += lanes) {
      convolve_pixel<Vector>(row, x, channel);
    }
  }
}

/// The code for a row's whole vectors of channels. Only the window's width is specialised.
decltype(&convolve_pixels) row_kernel(const Axis& x) {
  if (x.dilation == 1 && x.stride <= 2) {
    if (x.kernel == 3) return x.stride == 1 ? convolve_strips<3, 1> : convolve_strips<3, 2>;
    if (x.kernel == 5) return x.stride == 1 ? convolve_strips<5, 1> : convolve_strips<5, 2>;
  }
  return convolve_pixels;
}

}  // namespace

void depthwise(const Convolution& work, const ConvolutionData& data, Range rows) {
  const auto convolve_vectors = row_kernel(work.x);
  const int64_t width = work.x.output;
  for (int64_t index = rows.begin; index < rows.end; ++index) {
    const int64_t y = index % work.y.output;
    const Row row{.work = work,
                  .image = data.input +
                           index / work.y.output * work.y.input * work.x.input * work.input_pitch,
                  .filter = data.filter,
                  .residual = data.residual != nullptr
                                  ? data.residual + index * width * work.residual_pitch
                                  : nullptr,
                  .output = data.output + index * width * work.output_pitch,
                  .top = window_start(work.y, y),
                  .taps = inner_taps(work.y, y),
                  .bounds = Bounds(work.activation)};
    convolve_vectors(row);
    for (int64_t channel = work.groups / lanes * lanes; channel < work.groups; ++channel) {
      for (int64_t x = 0; x < width; ++x) convolve_pixel<float>(row, x, channel);
    }
    for (int64_t x = 0; x < width && !row.bounds.is_whole; ++x) {
      float* pixel = row.output + x * work.output_pitch;
      activate(work.activation, work.groups, pixel, pixel);
    }
  }
}

}  // namespace infer::cpu::INFER_ISA
