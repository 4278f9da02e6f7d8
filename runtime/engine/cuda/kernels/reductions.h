// Work in which an output depends on a whole line or set of inputs.
#pragma once

#include "engine/cuda/kernels/arrays.h"
#include "engine/cuda/kernels/team.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets fit an int.
namespace infer::cuda {

/// Softmax, with a team for each line.
template <typename T>
struct SoftmaxLines {
  int threads;
  Team team;
  const T* input;
  Output<T> output;
  int length, stride;
  bool logarithm;

  INFER_KERNEL void operator()(int thread) const {
    const Seat seat = team.seat(thread);
    if (seat.is_idle()) return;
    int outer = seat.task;
    const int inner = peel(outer, stride);
    const auto offset = [&](int i) { return (outer * length + i) * stride + inner; };
    const auto element = [&](int i, bool wanted) { return fetch<1>(input, offset(i), wanted); };
    const float top = fold<Largest>(seat, length, element, Unpack{}).lanes[0];
    const auto shifted = [&](const Aligned<T, 1>& x) { return unpack(x).lanes[0] - top; };
    const auto power = [&](const Aligned<T, 1>& x) { return Pack<1>::all(expf(shifted(x))); };
    const float total = fold<Sum>(seat, length, element, power).lanes[0];
    share_out(seat, length, element, [&](int i, const Aligned<T, 1>& x) {
      output.put(offset(i), logarithm ? shifted(x) - logf(total) : expf(shifted(x)) / total);
    });
  }
};

/// A reduction over any axes, with a team for each pack of outputs.
template <typename T, int N, typename Merge>
struct Reduce {
  int threads;
  Team team;
  const T* input;
  Output<T> output;
  Walk<2> kept;  ///< Offsets into the input and the output.
  Walk<2> reduced;
  int terms;
  float sign;  ///< Of each term: -1 makes a minimum of the maximum.
  float factor;
  bool euclidean;

  INFER_KERNEL void operator()(int thread) const {
    const Seat seat = team.seat(thread);
    if (seat.is_idle()) return;
    const auto at = kept.at(seat.task * N);
    const auto term = [&](const Aligned<T, N>& fetched) {
      return unpack(fetched).map([&](float x) { return x * (euclidean ? x : sign); });
    };
    const auto over = [&](const auto& offset) {
      const auto element = [&](int i, bool wanted) {
        return fetch<N>(input, at.of[0] + offset(i), wanted);
      };
      return fold<Merge>(seat, terms, element, term);
    };
    // Most reductions run along one axis, and that needs no division.
    const Pack<N> total = reduced.rank == 1
                              ? over([&](int i) { return i * reduced.strides[0].of[0]; })
                              : over([&](int i) { return reduced.at(i).of[0]; });
    if (!seat.leads()) return;
    output.put(at.of[1], total.map([&](float x) { return euclidean ? sqrtf(x) : x * factor; }));
  }
};

/// A Normalization, with a team for each group. A pack lies within one group.
template <typename T, int N>
struct Standardize {
  int threads;
  Team team;
  const T* input;
  const T* scale;
  const T* bias;  ///< Or null.
  Output<T> output;
  int length, groups, width;
  float epsilon;

  INFER_KERNEL void operator()(int thread) const {
    const Seat seat = team.seat(thread);
    if (seat.is_idle()) return;
    int outer = seat.task;
    const int first_channel = peel(outer, groups) * width;
    struct Place {
      int channel, offset;
    };
    const auto place = [&](int i) {
      const int channel = first_channel + peel(i, width / N) * N;
      return Place{channel, (outer * length + i) * groups * width + channel};
    };
    const auto element = [&](int i, bool wanted) {
      return fetch<N>(input, place(i).offset, wanted);
    };
    const int packs = length * width / N;
    const auto mean_of = [&](const auto& term) {
      const Pack<N> sums = fold<Sum, 4>(seat, packs, element, term);
      float sum = 0;
      INFER_UNROLL
      for (const float lane : sums.lanes) sum += lane;
      return sum / static_cast<float>(length * width);
    };
    const Pack<N> less_mean = Pack<N>::all(-mean_of(Unpack{}));
    const float variance = mean_of(
        [&](const Aligned<T, N>& x) { return (unpack(x) + less_mean) * (unpack(x) + less_mean); });
    const Pack<N> factor = Pack<N>::all(1 / sqrtf(variance + epsilon));

    struct Operands {
      Aligned<T, N> x, scale, bias;
    };
    const auto operands = [&](int i, bool wanted) {
      return Operands{element(i, wanted), fetch<N>(scale, place(i).channel, wanted),
                      fetch<N>(bias, place(i).channel, wanted && bias != nullptr)};
    };
    share_out<4>(seat, packs, operands, [&](int i, const Operands& of) {
      output.put(place(i).offset,
                 (unpack(of.x) + less_mean) * factor * unpack(of.scale) + unpack(of.bias));
    });
  }
};

/// A LocalResponse, with a thread for each element.
template <typename T>
struct Inhibit {
  int threads;
  const T* input;
  Output<T> output;
  int channels, before, after;
  float bias, scale, power;

  INFER_KERNEL void operator()(int thread) const {
    const int channel = thread % channels;
    float squares = 0;
    for (int i = channel < before ? -channel : -before; i <= after && channel + i < channels; ++i) {
      const auto neighbour = static_cast<float>(input[thread + i]);
      squares += neighbour * neighbour;
    }
    output.put(thread, static_cast<float>(input[thread]) * powf(bias + scale * squares, -power));
  }
};

}  // namespace infer::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
