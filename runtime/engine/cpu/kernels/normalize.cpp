// Softmax, and the normalisations by variance and by neighbouring channels.
#include <algorithm>
#include <cmath>

#include "engine/cpu/kernels/functions.h"

namespace infer::cpu::INFER_ISA {
namespace {

constexpr int64_t longest_short_row = 32;

void softmax_of_row(int64_t length, const float* input, float* output, bool logarithm) {
  const Vector largest = broadcast(reduce(Fold::maximum, length, input));
  for_each_vector(length, [&](auto at) {
    at.store(output, Exponential(subtract(at.load(input), largest)).value());
  });
  const float sum = reduce(Fold::sum, length, output);
  const Vector scale = broadcast(logarithm ? std::log(sum) : 1 / sum);
  for_each_vector(length, [&](auto at) {
    at.store(output, logarithm ? subtract(subtract(at.load(input), largest), scale)
                               : multiply(at.load(output), scale));
  });
}

/// Each lane has a line of its own.
template <typename Lanes>
void softmax_of_columns(Lanes at, int64_t length, Strided<const float> input, float* output,
                        bool logarithm) {
  const int64_t end = length * input.stride;
  Vector largest = broadcast(-std::numeric_limits<float>::infinity());
  for (int64_t i = 0; i < end; i += input.stride)
    largest = larger(largest, at.load(input.data + i));
  Vector sum = broadcast(0);
  for (int64_t i = 0; i < end; i += input.stride) {
    const Vector shifted = subtract(at.load(input.data + i), largest);
    const Vector term = Exponential(shifted).value();
    sum = add(sum, term);
    at.store(output + i, logarithm ? shifted : term);
  }
  const Vector scale = logarithm ? natural_logarithm(sum) : divide(broadcast(1), sum);
  for (int64_t i = 0; i < end; i += input.stride) {
    const Vector value = at.load(output + i);
    at.store(output + i, logarithm ? subtract(value, scale) : multiply(value, scale));
  }
}

/// A few rows at a time become columns, so that no sum runs across a vector.
void softmax_of_short_rows(int64_t length, int64_t rows, const float* input, float* output,
                           bool logarithm) {
  float columns[longest_short_row * lanes] = {};
  for (int64_t first = 0; first < rows; first += lanes) {
    const int64_t count = std::min(lanes, rows - first);
    transpose(count, length, {input + first * length, length}, {columns, lanes});
    softmax_of_columns(Place<true>{0, lanes}, length, {columns, lanes}, columns, logarithm);
    transpose(length, count, {columns, lanes}, {output + first * length, length});
  }
}

Vector scaled_and_shifted(auto at, Vector centred, Vector scale, const float* bias) {
  return fused(centred, scale, bias != nullptr ? at.load(bias) : broadcast(0));
}

/// A group that is one run of floats.
void normalize_run(int64_t width, float epsilon, const NormalizationData& data) {
  const auto count = static_cast<float>(width);
  const Vector mean = broadcast(reduce(Fold::sum, width, data.input) / count);
  for_each_vector(width,
                  [&](auto at) { at.store(data.output, subtract(at.load(data.input), mean)); });
  const float variance = reduce(Fold::sum_of_squares, width, data.output) / count;
  const Vector factor = broadcast(1 / std::sqrt(variance + epsilon));
  for_each_vector(width, [&](auto at) {
    const Vector scale = multiply(factor, at.load(data.scale));
    at.store(data.output, scaled_and_shifted(at, at.load(data.output), scale, data.bias));
  });
}

/// Gives each channel the mean over its group of `term(lanes, value)`. Floats sum a few pixels,
/// and doubles the rest, so that a large map loses no precision.
template <typename Term>
void group_means(const Normalization& work, int64_t channels, const float* input, double* totals,
                 float* means, const Term& term) {
  constexpr int64_t block = 32;
  const int64_t pitch = work.groups * work.width;
  for (int64_t c = 0; c < channels; ++c) totals[c] = 0;
  for (int64_t first = 0; first < work.length; first += block) {
    const int64_t end = std::min(first + block, work.length);
    for_each_vector(channels, [&](auto at) {
      Vector sum = broadcast(0);
      for (int64_t i = first; i < end; ++i) sum = add(sum, term(at, at.load(input + i * pitch)));
      at.store(means, sum);
    });
    for (int64_t c = 0; c < channels; ++c) totals[c] += means[c];
  }
  for (int64_t first = 0; first < channels; first += work.width) {
    double total = 0;
    for (int64_t c = first; c < first + work.width; ++c) total += totals[c];
    const auto mean = static_cast<float>(total / static_cast<double>(work.length * work.width));
    for (int64_t c = first; c < first + work.width; ++c) means[c] = mean;
  }
}

void normalize_map(const Normalization& work, int64_t channels, const NormalizationData& data,
                   double* scratch) {
  auto* means = reinterpret_cast<float*>(scratch + channels);
  float* scales = means + channels;
  group_means(work, channels, data.input, scratch, means, [](auto, Vector x) { return x; });
  group_means(work, channels, data.input, scratch, scales, [&](auto at, Vector x) {
    const Vector centred = subtract(x, at.load(means));
    return multiply(centred, centred);
  });
  for (int64_t c = 0; c < channels; ++c) {
    scales[c] = data.scale[c] / std::sqrt(scales[c] + work.epsilon);
  }
  const float* bias = data.bias;
  for (int64_t pixel = 0; pixel < work.length; ++pixel) {
    const float* input = data.input + pixel * work.groups * work.width;
    float* output = data.output + pixel * work.groups * work.width;
    for_each_vector(channels, [&](auto at) {
      const Vector centred = subtract(at.load(input), at.load(means));
      at.store(output, scaled_and_shifted(at, centred, at.load(scales), bias));
    });
  }
}

}  // namespace

[[INFER_FLATTEN]] void softmax(int64_t length, int64_t lines, Strided<const float> input,
                               float* output, bool logarithm) {
  if (input.stride != 1) {
    for_each_vector(lines,
                    [&](auto at) { softmax_of_columns(at, length, input, output, logarithm); });
  } else if (length <= longest_short_row) {
    softmax_of_short_rows(length, lines, input.data, output, logarithm);
  } else {
    for (int64_t i = 0; i < lines * length; i += length)
      softmax_of_row(length, input.data + i, output + i, logarithm);
  }
}

[[INFER_FLATTEN]] void normalize(const Normalization& work, Range groups,
                                 const NormalizationData& data, double* scratch) {
  const auto from = [&](int64_t group) {
    const int64_t first = group * work.width;
    return NormalizationData{data.input + first, data.scale + first,
                             data.bias != nullptr ? data.bias + first : nullptr,
                             data.output + first};
  };
  if (work.length > 1) {
    return normalize_map(work, (groups.end - groups.begin) * work.width, from(groups.begin),
                         scratch);
  }
  for (int64_t group = groups.begin; group < groups.end; ++group) {
    normalize_run(work.width, work.epsilon, from(group));
  }
}

void local_response(const LocalResponse& work, const float* input, float* output, float* squares) {
  const int64_t before = std::min(work.before, work.channels);
  const int64_t span = before + 1 + std::min(work.after, work.channels);
  for (int64_t i = 0; i < work.channels + span - 1; ++i) squares[i] = 0;
  for (int64_t pixel = 0; pixel < work.pixels; ++pixel) {
    for (int64_t c = 0; c < work.channels; ++c) squares[before + c] = input[c] * input[c];
    for_each_vector(work.channels, [&](auto at) {
      Vector sum = broadcast(0);
      for (int64_t i = 0; i < span; ++i) sum = add(sum, at.load(squares + i));
      const Vector base = fused(sum, broadcast(work.scale), broadcast(work.bias));
      const Vector root = square_root(base);  // Nearly every network has a power of 3/4.
      at.store(output,
               divide(at.load(input), work.power == 0.75F ? multiply(root, square_root(root))
                                                          : power(base, broadcast(work.power))));
    });
    input += work.channels;
    output += work.channels;
  }
}

}  // namespace infer::cpu::INFER_ISA
