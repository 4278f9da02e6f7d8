// Sliding windows over channels-last tensors. Neighbouring threads take neighbouring channels.
#pragma once

#include "cuda/kernels/activate.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets fit an int.
namespace infer::cuda {

/// An Axis in ints.
struct Slide {
  int input, output, kernel, stride, dilation, pad_before, pad_after;

  INFER_KERNEL int position(int of_output, int tap) const {
    return of_output * stride - pad_before + tap * dilation;
  }
  INFER_KERNEL bool holds(int at) const { return at >= 0 && at < input; }
  INFER_KERNEL bool holds_with_padding(int at) const { return at < input + pad_after; }
};

template <typename T>
struct Window {
  const T* input;
  T* output;
  Slide y, x;
  int packs;  ///< In a pixel.
  int input_pitch, output_pitch;

  INFER_KERNEL int input_pixel(int image, int row, int column) const {
    return (image * y.input + row) * x.input + column;
  }
  INFER_KERNEL int output_pixel(int image, int row, int column) const {
    return (image * y.output + row) * x.output + column;
  }
};

/// With a `Width`, a thread makes four pixels of a row, and loads each input that they share once.
/// That needs a window of this width and stride, without dilation. Width 0 takes any window.
template <typename T, int N, int Width = 0, int Stride = 0>
struct Depthwise {
  static constexpr int pixels = Width > 0 ? 4 : 1;

  int threads;
  Window<T> window;
  const T* filter;  ///< A row of channels for each tap.
  const T* bias;
  const T* residual;  ///< Or null.
  int residual_pitch;
  float input_ceiling;  ///< The upper half of a clip that the input's producer has left to us.
  Activation activation;

  INFER_KERNEL void operator()(int thread) const {
    const int channel = peel(thread, window.packs) * N;
    const int first = peel(thread, (window.x.output + pixels - 1) / pixels) * pixels;
    const int row = peel(thread, window.y.output);
    const int image = thread;

    Pack<N> sums[pixels];
    INFER_UNROLL
    for (int p = 0; p < pixels; ++p) sums[p] = load<N>(bias + channel);
    for (int tap = 0; tap < window.y.kernel; ++tap) {
      const int y = window.y.position(row, tap);
      if (!window.y.holds(y)) continue;
      add_row(window.input + (window.input_pixel(image, y, 0) * window.input_pitch + channel),
              filter + (tap * window.x.kernel * window.packs * N + channel), first, sums);
    }
    INFER_UNROLL
    for (int p = 0; p < pixels; ++p) {
      if (first + p >= window.x.output) break;
      const int pixel = window.output_pixel(image, row, first + p);
      if (residual != nullptr) {
        sums[p] = sums[p] + load<N>(residual + (pixel * residual_pitch + channel));
      }
      store(window.output + (pixel * window.output_pitch + channel),
            activate_lightly(activation, sums[p]));
    }
  }

  INFER_KERNEL void add_row(const T* inputs, const T* taps, int first, Pack<N>* sums) const {
    const auto input = [&](int x) {
      if (!window.x.holds(x)) return Pack<N>::all(0);
      return load<N>(inputs + (x * window.input_pitch)).map([&](float value) {
        return at_most(value, input_ceiling);
      });
    };
    const auto weight = [&](int tap) { return load<N>(taps + (tap * window.packs * N)); };
    if constexpr (Width > 0) {
      constexpr int reach = (pixels - 1) * Stride + Width;
      Pack<N> values[reach];
      INFER_UNROLL
      for (int i = 0; i < reach; ++i) values[i] = input(window.x.position(first, 0) + i);
      INFER_UNROLL
      for (int tap = 0; tap < Width; ++tap) {
        const Pack<N> factor = weight(tap);
        INFER_UNROLL
        for (int p = 0; p < pixels; ++p) sums[p] = sums[p] + values[p * Stride + tap] * factor;
      }
    } else {
      for (int tap = 0; tap < window.x.kernel; ++tap) {
        sums[0] = sums[0] + input(window.x.position(first, tap)) * weight(tap);
      }
    }
  }
};

/// A team makes one pack. Large windows, such as those of global pools, go to a warp.
template <typename T, int N, int Team>
struct Pool {
  int threads;
  Window<T> window;
  bool takes_largest;
  bool counts_padding;

  INFER_KERNEL void operator()(int thread) const {
    const int member = peel(thread, Team);
    const int channel = peel(thread, window.packs) * N;
    const int column = peel(thread, window.x.output);
    const int row = peel(thread, window.y.output);
    const int image = thread;

    const auto merge = [&](float a, float b) { return takes_largest ? larger(a, b) : a + b; };
    const auto part = [&](int first_tap) {
      auto pack = Pack<N>::all(takes_largest ? -INFINITY : 0);
      for (int tap = first_tap; tap < window.y.kernel * window.x.kernel; tap += Team) {
        int rest = tap;
        const int x = window.x.position(column, peel(rest, window.x.kernel));
        const int y = window.y.position(row, rest);
        if (!window.y.holds(y) || !window.x.holds(x)) continue;
        const int offset = window.input_pixel(image, y, x) * window.input_pitch + channel;
        pack = pack.zip(load<N>(window.input + offset), merge);
      }
      return pack;
    };
    Pack<N> result = reduce<Team>(member, part, merge);
    if (member != 0) return;
    if (!takes_largest) {
      const int terms = counted(window.y, row) * counted(window.x, column);
      result = result * Pack<N>::all(terms > 0 ? 1 / static_cast<float>(terms) : 0);
    }
    const int offset = window.output_pixel(image, row, column) * window.output_pitch + channel;
    store(window.output + offset, result);
  }

  INFER_KERNEL int counted(const Slide& slide, int output) const {
    int count = 0;
    for (int tap = 0; tap < slide.kernel; ++tap) {
      const int at = slide.position(output, tap);
      count += (counts_padding ? slide.holds_with_padding(at) : slide.holds(at)) ? 1 : 0;
    }
    return count;
  }
};

/// A Resampling. Each table has, for every output and tap, an index and then a weight.
template <typename T, int N>
struct Resample {
  struct Taps {
    const float* table;
    int input, output, count;
  };

  int threads;
  const T* input;
  T* output;
  Taps y, x;
  int inner;

  INFER_KERNEL void operator()(int thread) const {
    T* target = output + thread * N;
    const T* source = input + peel(thread, inner / N) * N;
    const float* columns = x.table + peel(thread, x.output) * x.count * 2;
    const float* rows = y.table + peel(thread, y.output) * y.count * 2;
    Pack<N> sum = Pack<N>::all(0);
    for (int i = 0; i < y.count * 2; i += 2) {
      const int row = (thread * y.input + static_cast<int>(rows[i])) * x.input;
      for (int j = 0; j < x.count * 2; j += 2) {
        sum = sum + load<N>(source + (row + static_cast<int>(columns[j])) * inner) *
                        Pack<N>::all(rows[i + 1] * columns[j + 1]);
      }
    }
    store(target, sum);
  }
};

}  // namespace infer::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
