// Sliding windows over channels-last tensors. Neighbouring threads take neighbouring channels.
#pragma once

#include "engine/cuda/kernels/activate.h"
#include "engine/cuda/kernels/team.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets fit an int.
namespace infer::cuda {

/// An Axis in ints.
struct Slide {
  int input, output, kernel, stride, dilation, pad_before, pad_after;

  INFER_KERNEL int position(int of_output, int tap) const {
    return of_output * stride - pad_before + tap * dilation;
  }
  INFER_KERNEL bool holds(int at) const {
    return static_cast<unsigned>(at) < static_cast<unsigned>(input);
  }
  INFER_KERNEL bool holds_with_padding(int at) const { return at < input + pad_after; }
};

template <typename T>
struct Window {
  const T* input;
  Output<T> output;
  Slide y, x;
  int packs;  ///< The packs in one pixel.
  int input_pitch, output_pitch;

  /// Returns zeros outside the input. The offset may wrap around there, so it is unsigned.
  template <int N>
  INFER_KERNEL Aligned<T, N> fetch_pixel(int image, unsigned row, unsigned column, int channel,
                                         bool wanted) const {
    const unsigned pixel = (image * y.input + row) * x.input + column;
    return fetch<N>(input, static_cast<int>(pixel * input_pitch + channel),
                    wanted && y.holds(static_cast<int>(row)) && x.holds(static_cast<int>(column)));
  }
  INFER_KERNEL int output_pixel(int image, int row, int column) const {
    return (image * y.output + row) * x.output + column;
  }
};

/// A depthwise convolution. With `Size` 0 it takes any window. Otherwise it takes only square
/// windows of that size, and fetches whole rows at once.
///
/// Each thread computes `Pixels` neighbouring outputs of a row, and loads their shared inputs once.
/// More than one pixel needs a horizontal stride of `Stride` and no dilation.
template <typename T, int N, int Size = 0, int Pixels = 1, int Stride = 0>
struct Depthwise {
  static constexpr int pixels = Pixels;
  /// What is fetched at once, as far as registers allow.
  static constexpr int rows = Size == 3 ? 3 : 1;
  static constexpr int columns = Size > 0 ? Size : 4;
  static constexpr int reach = (Pixels - 1) * Stride + columns;

  int threads;
  Window<T> window;
  const T* filter;  ///< A row of channels for each tap.
  const T* bias;
  const T* residual;  ///< Or null.
  int residual_pitch;
  float input_ceiling;  ///< The upper bound of a clip that the input's producer has deferred.
  Activation activation;

  struct Place {
    int channel, column, row, image;
  };

  INFER_KERNEL void operator()(int thread) const {
    const Place at{peel(thread, window.packs) * N,
                   peel(thread, (window.x.output + Pixels - 1) / Pixels) * Pixels,
                   peel(thread, window.y.output), thread};
    const auto shift = fetch<N>(bias, at.channel);
    Pack<N> sums[Pixels] = {};
    for (int top = 0; top < (Size > 0 ? Size : window.y.kernel); top += rows) {
      for (int left = 0; left < (Size > 0 ? Size : window.x.kernel); left += columns) {
        add_taps(at, top, left, sums);
      }
    }
    const int first = window.output_pixel(at.image, at.row, at.column);
    Aligned<T, N> addends[Pixels];
    INFER_UNROLL
    for (int p = 0; p < Pixels; ++p) {
      addends[p] = fetch<N>(residual, (first + p) * residual_pitch + at.channel,
                            residual != nullptr && at.column + p < window.x.output);
    }
    INFER_UNROLL
    for (int p = 0; p < Pixels; ++p) sums[p] = sums[p] + unpack(shift) + unpack(addends[p]);
    // Activate all pixels at once. Otherwise nvcc would move each pixel's arithmetic behind the
    // bounds test for its store, and keep every input in a register until then.
    const auto results = activate_lightly(
        activation, Pack<Pixels * N>::of([&](int i) { return sums[i / N].lanes[i % N]; }));
    INFER_UNROLL
    for (int p = 0; p < Pixels; ++p) {
      if (p > 0 && at.column + p >= window.x.output) break;
      window.output.put((first + p) * window.output_pitch + at.channel,
                        results.template part<N>(p * N));
    }
  }

  INFER_KERNEL void add_taps(const Place& at, int top, int left, Pack<N>* sums) const {
    const auto exists = [&](int i) { return Size > 0 || left + i < window.x.kernel; };
    Aligned<T, N> inputs[rows][reach];
    Aligned<T, N> weights[rows][columns];
    INFER_UNROLL
    for (int r = 0; r < rows; ++r) {
      const int y = window.y.position(at.row, top + r);
      INFER_UNROLL
      for (int i = 0; i < reach; ++i) {
        const int x = window.x.position(at.column, left + i);
        inputs[r][i] = window.template fetch_pixel<N>(at.image, y, x, at.channel, exists(i));
      }
      INFER_UNROLL
      for (int i = 0; i < columns; ++i) {
        const int tap = (top + r) * window.x.kernel + left + i;
        weights[r][i] = fetch<N>(filter, tap * window.packs * N + at.channel, exists(i));
      }
    }
    INFER_UNROLL
    for (int r = 0; r < rows; ++r) {
      INFER_UNROLL
      for (int i = 0; i < reach; ++i) {
        const Pack<N> value = unpack(inputs[r][i]).map([&](float x) {
          // fminf is cheaper but drops a NaN. In fp16, a NaN has already raised the alarm.
          return std::is_same_v<T, Half> ? fminf(x, input_ceiling) : at_most(x, input_ceiling);
        });
        INFER_UNROLL
        for (int p = 0; p < Pixels; ++p) {
          const int tap = i - p * Stride;
          if (tap >= 0 && tap < columns) sums[p] = sums[p] + value * unpack(weights[r][tap]);
        }
      }
    }
  }
};

/// Max or average pooling, with a team for each pack of outputs. If `Size` is not 0, the window is
/// a square of that size and a team is one thread.
template <typename T, int N, typename Merge, int Size = 0>
struct Pool {
  int threads;
  Team team;
  Window<T> window;
  bool counts_padding;

  INFER_KERNEL void operator()(int thread) const {
    const Seat seat = Size > 0 ? Seat{thread, 0, 1, 1, true} : team.seat(thread);
    if (seat.is_idle()) return;
    int image = seat.task;
    const int channel = peel(image, window.packs) * N;
    const int column = peel(image, window.x.output);
    const int row = peel(image, window.y.output);

    struct Tap {
      Aligned<T, N> fetched;
      bool is_inside;
    };
    const auto fetch_tap = [&](int tap, bool wanted) {
      const int x = window.x.position(column, peel(tap, Size > 0 ? Size : window.x.kernel));
      const int y = window.y.position(row, tap);
      return Tap{window.template fetch_pixel<N>(image, y, x, channel, wanted),
                 window.y.holds(y) && window.x.holds(x)};
    };
    const auto term = [](const Tap& tap) {
      return tap.is_inside ? unpack(tap.fetched) : Pack<N>::all(Merge::neutral);
    };
    constexpr int depth = Size > 0 ? Size * Size : 4;
    const int taps = Size > 0 ? depth : window.y.kernel * window.x.kernel;
    Pack<N> result = fold<Merge, depth>(seat, taps, fetch_tap, term);
    if (!seat.leads()) return;
    if constexpr (std::is_same_v<Merge, Sum>) {
      const int terms = counted(window.y, row) * counted(window.x, column);
      result = result * Pack<N>::all(terms > 0 ? 1 / static_cast<float>(terms) : 0);
    }
    window.output.put(window.output_pixel(image, row, column) * window.output_pitch + channel,
                      result);
  }

  INFER_KERNEL int counted(const Slide& slide, int output) const {
    int count = 0;
    for (int tap = 0; tap < (Size > 0 ? Size : slide.kernel); ++tap) {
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
  Output<T> output;
  Taps y, x;
  int inner;

  INFER_KERNEL void operator()(int thread) const {
    const int target = thread * N;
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
    output.put(target, sum);
  }
};

}  // namespace infer::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
