// Element-wise work, copies and reductions.
#pragma once

#include "cuda/kernels/pack.h"
#include "ops/geometry.h"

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

/// `activation(input + bias_scale * bias + residual)` over a dense matrix, in place or not.
template <typename T, int N>
struct Epilogue {
  int threads;
  const T* input;
  T* output;
  Activation activation;
  const T* residual;  ///< Or null.
  const T* bias;      ///< Or null.
  float bias_scale;
  int columns, bias_row_stride, bias_column_stride;

  INFER_KERNEL void operator()(int thread) const {
    const int offset = thread * N;
    Pack<N> pack = load<N>(input + offset);
    if (bias != nullptr) {
      int row = offset;
      const int column = peel(row, columns);
      const T* address = bias + (row * bias_row_stride + column * bias_column_stride);
      pack = pack + load<N>(address, bias_column_stride) * Pack<N>::all(bias_scale);
    }
    if (residual != nullptr) pack = pack + load<N>(residual + offset);
    store(output + offset, activate(activation, pack));
  }
};

/// `activation(a op b)`. With packs, the output's innermost stride is one.
template <typename T, int N>
struct Combine {
  int threads;
  const T* a;
  const T* b;
  T* output;
  Walk<3> walk;
  Operation operation;
  Activation activation;

  INFER_KERNEL void operator()(int thread) const {
    const auto at = walk.at(thread * N);
    const Pack<N> result = load<N>(a + at.of[0], walk.strides[0].of[0])
                               .zip(load<N>(b + at.of[1], walk.strides[0].of[1]),
                                    [&](float x, float y) { return apply(x, y); });
    store(output + at.of[2], activate(activation, result));
  }

  INFER_KERNEL float apply(float x, float y) const {
    switch (operation) {
      case Operation::add: return x + y;
      case Operation::subtract: return x - y;
      case Operation::multiply: return x * y;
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
  Part parts[max_parts];

  INFER_KERNEL void operator()(int thread) const {
    int index = 0;
    while (thread >= parts[index].threads) thread -= parts[index++].threads;
    const Part& part = parts[index];
    const auto at = part.walk.at(thread * N);
    store(part.output + at.of[1], load<N>(part.input + at.of[0], part.walk.strides[0].of[0]));
  }
};

/// Between the caller's floats and halves. Both arrays are padded to whole packs.
template <typename From, typename To>
struct Convert {
  static constexpr int width = widest<float>;

  int threads;
  const From* input;
  To* output;

  INFER_KERNEL void operator()(int thread) const {
    const int offset = thread * width;
    store(output + offset, load<width>(input + offset));
  }
};

/// Merges `term(0)` to `term(count - 1)` across a warp.
template <typename Term, typename Merge>
INFER_KERNEL float fold(int member, int count, float start, const Term& term, const Merge& merge) {
  const auto part = [&](int first) {
    float value = start;
    for (int i = first; i < count; i += warp_size) value = merge(value, term(i));
    return Pack<1>::all(value);
  };
  return reduce<warp_size>(member, part, merge).lanes[0];
}

template <typename Term>
INFER_KERNEL float sum(int member, int count, const Term& term) {
  return fold(member, count, 0, term, [](float a, float b) { return a + b; });
}

/// Softmax, with a warp for each line.
template <typename T>
struct Normalize {
  int threads;
  const T* input;
  T* output;
  int length, stride;
  bool logarithm;

  INFER_KERNEL void operator()(int thread) const {
    const int member = peel(thread, warp_size);
    const int inner = peel(thread, stride);
    const auto offset = [&](int i) { return (thread * length + i) * stride + inner; };
    const auto value = [&](int i) { return static_cast<float>(input[offset(i)]); };
    const float top =
        fold(member, length, -INFINITY, value, [](float a, float b) { return larger(a, b); });
    const float total = sum(member, length, [&](int i) { return expf(value(i) - top); });
    for (int i = member; i < length; i += warp_size) {
      const float shifted = value(i) - top;
      output[offset(i)] = static_cast<T>(logarithm ? shifted - logf(total) : expf(shifted) / total);
    }
  }
};

/// A mean over any axes, with a warp for each output.
template <typename T>
struct Average {
  int threads;
  const T* input;
  T* output;
  Walk<2> kept;  ///< Offsets into the input and the output.
  Walk<2> reduced;
  int terms;

  INFER_KERNEL void operator()(int thread) const {
    const int member = peel(thread, warp_size);
    const auto at = kept.at(thread);
    const float total = sum(member, terms, [&](int i) {
      return static_cast<float>(input[at.of[0] + reduced.at(i).of[0]]);
    });
    if (member == 0) output[at.of[1]] = static_cast<T>(total / static_cast<float>(terms));
  }
};

}  // namespace infer::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
