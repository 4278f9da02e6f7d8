// Work in which an output depends on a whole line or set of inputs.
#pragma once

#include "cuda/kernels/arrays.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets fit an int.
namespace infer::cuda {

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
struct SoftmaxLines {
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

/// A reduction over any axes, with a warp for each output.
template <typename T>
struct Reduce {
  int threads;
  const T* input;
  T* output;
  Walk<2> kept;  ///< Offsets into the input and the output.
  Walk<2> reduced;
  int terms;
  float divisor;  ///< Of a sum.
  int extreme;    ///< 1 for the maximum, -1 for the minimum, 0 for a sum.
  bool euclidean;

  INFER_KERNEL void operator()(int thread) const {
    const int member = peel(thread, warp_size);
    const auto at = kept.at(thread);
    const auto term = [&](int i) {
      const auto x = static_cast<float>(input[at.of[0] + reduced.at(i).of[0]]);
      return euclidean ? x * x : extreme < 0 ? -x : x;
    };
    const float total = extreme == 0 ? sum(member, terms, term) / divisor
                                     : fold(member, terms, -INFINITY, term,
                                            [](float a, float b) { return larger(a, b); });
    if (member != 0) return;
    output[at.of[1]] = static_cast<T>(euclidean ? sqrtf(total) : extreme < 0 ? -total : total);
  }
};

/// A Normalization, with a warp for each group.
template <typename T>
struct Standardize {
  int threads;
  const T* input;
  const T* scale;
  const T* bias;  ///< Or null.
  T* output;
  int length, groups, width;
  float epsilon;

  INFER_KERNEL void operator()(int thread) const {
    const int member = peel(thread, warp_size);
    const int first_channel = peel(thread, groups) * width;
    const auto offset = [&](int i) {
      const int channel = first_channel + peel(i, width);
      return (thread * length + i) * groups * width + channel;
    };
    const auto value = [&](int i) { return static_cast<float>(input[offset(i)]); };
    const int terms = length * width;
    const float mean = sum(member, terms, value) / static_cast<float>(terms);
    const float squares =
        sum(member, terms, [&](int i) { return (value(i) - mean) * (value(i) - mean); });
    const float factor = 1 / sqrtf(squares / static_cast<float>(terms) + epsilon);
    for (int i = member; i < terms; i += warp_size) {
      const int channel = first_channel + i % width;
      output[offset(i)] =
          static_cast<T>((value(i) - mean) * factor * static_cast<float>(scale[channel]) +
                         (bias != nullptr ? static_cast<float>(bias[channel]) : 0));
    }
  }
};

/// A LocalResponse, with a thread for each element.
template <typename T>
struct Inhibit {
  int threads;
  const T* input;
  T* output;
  int channels, before, after;
  float bias, scale, power;

  INFER_KERNEL void operator()(int thread) const {
    const int channel = thread % channels;
    float squares = 0;
    for (int i = channel < before ? -channel : -before; i <= after && channel + i < channels; ++i) {
      const auto neighbour = static_cast<float>(input[thread + i]);
      squares += neighbour * neighbour;
    }
    output[thread] =
        static_cast<T>(static_cast<float>(input[thread]) * powf(bias + scale * squares, -power));
  }
};

}  // namespace infer::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
