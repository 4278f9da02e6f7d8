// Element-wise work and copies.
#pragma once

#include "engine/cuda/kernels/activate.h"
#include "engine/ops/geometry.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets fit an int.
namespace infer::cuda {

/// A StridedLoop over `Arrays` arrays, innermost axis first.
template <int Arrays>
struct Walk {
  static constexpr int max_rank = 8;

  struct Offsets {
    int of[Arrays];
  };

  int rank;
  int lengths[max_rank];
  Offsets strides[max_rank];

  INFER_KERNEL Offsets at(int index) const {
    Offsets offsets{};
    for (int axis = 0; axis < rank; ++axis) {
      const int position = axis + 1 < rank ? peel(index, lengths[axis]) : index;
      INFER_UNROLL
      for (int i = 0; i < Arrays; ++i) offsets.of[i] += position * strides[axis].of[i];
    }
    return offsets;
  }
};

/// `activation(input + bias_scale * bias + residual)` over a matrix, in place or not.
template <typename T, int N>
struct Epilogue {
  int threads;
  const T* input;
  Output<T> output;
  Activation activation;
  const T* residual;  ///< Or null.
  const T* bias;      ///< Or null.
  float bias_scale;
  int columns;
  int pitch;  ///< Of the input and the output.
  int residual_pitch, bias_row_stride, bias_column_stride;

  INFER_KERNEL void operator()(int thread) const {
    int row = thread * N;
    const int column = peel(row, columns);
    const int offset = row * pitch + column;
    const auto product = fetch<N>(input, offset);
    const auto addend = fetch<N>(residual, row * residual_pitch + column, residual != nullptr);
    Pack<N> shift = Pack<N>::all(0);
    if (bias != nullptr) {
      const T* address = bias + (row * bias_row_stride + column * bias_column_stride);
      shift = load<N>(address, bias_column_stride) * Pack<N>::all(bias_scale);
    }
    const Pack<N> sum = unpack(product) + shift + unpack(addend);
    // A library wrote the input, and it has not been checked yet.
    if (input == output.array) output.check(sum);
    output.put(offset, activate(activation, sum));
  }
};

/// `activation(a op b)`. With packs, the output's innermost stride is one.
template <typename T, int N>
struct Combine {
  int threads;
  const T* a;
  const T* b;
  Output<T> output;
  Walk<3> walk;
  Operation operation;
  Activation activation;

  INFER_KERNEL void operator()(int thread) const {
    const auto at = walk.at(thread * N);
    const Pack<N> result = load<N>(a + at.of[0], walk.strides[0].of[0])
                               .zip(load<N>(b + at.of[1], walk.strides[0].of[1]),
                                    [&](float x, float y) { return apply(x, y); });
    output.put(at.of[2], activate(activation, result));
  }

  INFER_KERNEL float apply(float x, float y) const {
    switch (operation) {
      case Operation::add: return x + y;
      case Operation::subtract: return x - y;
      case Operation::multiply: return x * y;
      case Operation::maximum: return larger(x, y);
      case Operation::minimum: return smaller(x, y);
      case Operation::power: return powf(x, y);
      case Operation::prelu: return x < 0 ? x * y : x;
      case Operation::divide: break;
    }
    return x / y;
  }
};

/// Several strided copies in one launch, as for the parts of a concatenation.
template <typename T, int N>
struct Copy {
  static constexpr int max_parts = 8;

  struct Part {
    int threads;
    const T* input;
    T* output;
    Walk<2> walk;
  };

  int threads;
  int* alarm;  ///< Or null.
  Part parts[max_parts];

  INFER_KERNEL void operator()(int thread) const {
    int index = 0;
    while (thread >= parts[index].threads) thread -= parts[index++].threads;
    const Part& part = parts[index];
    const auto at = part.walk.at(thread * N);
    const Pack<N> pack = load<N>(part.input + at.of[0], part.walk.strides[0].of[0]);
    if (alarm != nullptr) watch<T>(alarm, pack);
    store(part.output + at.of[1], pack);
  }
};

/// Raises the alarm for a NaN, or for a value past `largest_watched`.
template <typename T, int N>
struct Watch {
  static constexpr int depth = 4;  ///< The packs for each thread.

  int threads;
  const T* input;
  int packs;
  Divisor pixel_packs;
  int pitch;
  int* alarm;

  INFER_KERNEL void operator()(int thread) const {
    Aligned<T, N> fetched[depth];
    INFER_UNROLL
    for (int i = 0; i < depth; ++i) {
      int pixel = i * threads + thread;
      const bool exists = pixel < packs;
      const int channel = peel(pixel, pixel_packs) * N;
      fetched[i] = fetch<N>(input, (exists ? pixel : 0) * pitch + channel, exists);
    }
    watch<T>(alarm,
             Pack<depth * N>::of([&](int i) { return unpack(fetched[i / N]).lanes[i % N]; }));
  }
};

}  // namespace infer::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
