// Floats on their way into products of 16-bit integers.
//
// A dot product is at most the length of one vector times that of the other. So each row of inputs,
// and each column of weights, is scaled to a fixed length before it is rounded. No sum can then
// pass 31 bits, whatever the numbers were, and a partial sum that wraps around does no harm.
#include "cpu/kernels/narrow.h"

namespace infer::cpu::INFER_ISA {
#if defined(__AVX2__)
namespace {

/// A row's length before rounding. No element can be larger, so each fits 16 bits. The rest is room
/// for the error of measuring the length in floats.
constexpr float input_length = 32'700;

/// The rows that are staged together. Each gets one lane of an `Octet`.
constexpr int group_rows = 8;
using Octet = __m256;

/// Lane `i` is the sum of the lanes of `rows[i]`. Every row is added up in the same order.
Octet sums_of(const Vector (&rows)[group_rows]) {
  Octet halves[group_rows];
  unrolled<group_rows>([&](int i) {
#if defined(__AVX512F__)
    halves[i] = _mm512_castps512_ps256(rows[i]) + _mm512_extractf32x8_ps(rows[i], 1);
#else
    halves[i] = rows[i];
#endif
  });
  const auto fold = [](Octet a, Octet b) {
    return _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xDD);
  };
  const Octet low = fold(fold(halves[0], halves[1]), fold(halves[2], halves[3]));
  const Octet high = fold(fold(halves[4], halves[5]), fold(halves[6], halves[7]));
  return _mm256_permute2f128_ps(low, high, 0x20) + _mm256_permute2f128_ps(low, high, 0x31);
}

/// The lanes of `a` and then those of `b`, each rounded to 16 bits.
Vector to_int16(Vector a, Vector b) {
#if defined(__AVX512F__)
  const __m512i packed = _mm512_packs_epi32(_mm512_cvtps_epi32(a), _mm512_cvtps_epi32(b));
  return Vector(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed));
#else
  const __m256i packed = _mm256_packs_epi32(_mm256_cvtps_epi32(a), _mm256_cvtps_epi32(b));
  return Vector(_mm256_permute4x64_epi64(packed, 0xD8));
#endif
}

/// A word for each lane, with `low` and `high` rounded to 16 bits each.
Vector to_pairs(Vector low, Vector high) {
#if defined(__AVX512F__)
  const auto rounded = [](Vector x) { return Words(_mm512_cvtps_epi32(x)); };
#else
  const auto rounded = [](Vector x) { return Words(_mm256_cvtps_epi32(x)); };
#endif
  using Bits [[gnu::vector_size(sizeof(Vector))]] = std::uint32_t;
  return Vector((Bits(rounded(low)) & 0xFFFFU) | Bits(rounded(high)) << 16U);
}

/// Up to `group_rows` rows of a Staging. The last row stands in for any that are lacking.
class RowGroup {
 public:
  RowGroup(const Staging& work, int64_t first)
      : work_(work), first_(first), last_(std::min<int64_t>(group_rows, work.pixels - first) - 1) {}

  /// What scales each row to `input_length`. It is NaN for a row that is not finite.
  [[nodiscard]] Octet multipliers() const {
    const Octet length = _mm256_set1_ps(input_length);
    const Octet squares = sums_of_squares([](Vector x, int /*row*/) { return x; });
    const auto is_tiny = squares < 0x1p-90F;
    const auto is_huge = !(squares < 0x1p120F);
    if (_mm256_movemask_ps(Octet(is_tiny | is_huge)) == 0) return length / _mm256_sqrt_ps(squares);

    const Octet one = _mm256_set1_ps(1);
    const Octet boosts = is_tiny ? one * 0x1p90F : is_huge ? one * 0x1p-80F : one;
    const Octet boosted =
        sums_of_squares([&](Vector x, int row) { return multiply(x, broadcast(boosts[row])); });
    const Octet multipliers = length / _mm256_sqrt_ps(boosted) * boosts + boosted * 0;
    return _mm256_min_ps(one * 0x1p120F, multipliers);  // For a row of zeros. NaN passes.
  }

  void write(const float* multipliers, const float* scales) const {
    const int64_t length = work_.run_length;
    std::byte* outputs[group_rows];
    unrolled<group_rows>(
        [&](int row) { outputs[row] = work_.output.data + pixel(row) * work_.output.stride; });
    for (int64_t run = 0; run < work_.runs; ++run) {
      const float* inputs[group_rows];
      locate(run, inputs);
      const float* factors = work_.factors + run * length;
      const auto convert = [&](int64_t i, const auto& low, const auto& high) {
        const Vector low_factors = low(factors);
        const Vector high_factors = high(factors);
        unrolled<group_rows>([&](int row) {
          const Vector multiplier = broadcast(multipliers[row]);
          store(reinterpret_cast<float*>(outputs[row] + (run * length + i) * 2),
                to_int16(multiply(multiply(low(inputs[row]), low_factors), multiplier),
                         multiply(multiply(high(inputs[row]), high_factors), multiplier)));
        });
      };
      const auto whole = [](int64_t at) { return [at](const float* x) { return load(x + at); }; };
      const auto rest = [&](int64_t at) {
        return [at, length](const float* x) { return load_part(x + at, length - at); };
      };
      int64_t i = 0;
      for (; i + 2 * lanes <= length; i += 2 * lanes) convert(i, whole(i), whole(i + lanes));
      if (i + lanes < length) {
        convert(i, whole(i), rest(i + lanes));
      } else if (i < length) {
        convert(i, rest(i), [](const float* /*x*/) { return broadcast(0); });
      }
    }
    const int64_t end = round_up(work_.runs * length * 2, word_bytes);
    unrolled<group_rows>([&](int row) { std::memcpy(outputs[row] + end, scales + row, word_bytes); });
  }

 private:
  [[nodiscard]] int64_t pixel(int row) const { return first_ + std::min<int64_t>(row, last_); }

  void locate(int64_t run, const float* (&inputs)[group_rows]) const {
    const auto each = [&](const auto& find) {
      unrolled<group_rows>(
          [&](int row) { inputs[row] = reinterpret_cast<const float*>(find(pixel(row))); });
    };
    if (work_.sources != nullptr) return each([&](int64_t p) { return work_.sources[p * work_.runs + run]; });
    each([&](int64_t p) { return work_.input.data + p * work_.input.stride + run * work_.run_stride; });
  }

  template <typename Boost>
  [[nodiscard]] Octet sums_of_squares(const Boost& boost) const {
    Vector sums[group_rows] = {};
    for (int64_t run = 0; run < work_.runs; ++run) {
      const float* inputs[group_rows];
      locate(run, inputs);
      for_each_vector(work_.run_length, [&](auto at) {
        const Vector factors = at.load(work_.factors + run * work_.run_length);
        unrolled<group_rows>([&](int row) {
          const Vector x = boost(multiply(at.load(inputs[row]), factors), row);
          sums[row] = fused(x, x, sums[row]);
        });
      });
    }
    return sums_of(sums);
  }

  const Staging& work_;
  int64_t first_;
  int64_t last_;
};

float reciprocal(float x) { return x < std::numeric_limits<float>::min() ? 0 : 1 / x; }

/// `sums[i]` becomes the sum over `j` of `factors[j] * |matrix(i, j)|`.
void weigh(int64_t rows, int64_t columns, Matrix<const float> matrix, const float* factors,
           float* sums) {
  constexpr int ways = 4;
  if (matrix.strides.column == 1) {
    for (int64_t first = 0; first < rows; first += ways) {
      const auto row = [&](int i) { return std::min(first + i, rows - 1); };
      Vector totals[ways] = {};
      for_each_vector(columns, [&](auto at) {
        unrolled<ways>([&](int i) {
          const Vector x = at.load(matrix.data + row(i) * matrix.strides.row);
          totals[i] = fused(magnitude(x), at.load(factors), totals[i]);
        });
      });
      unrolled<ways>([&](int i) { sums[row(i)] = sum_of_lanes(totals[i]); });
    }
    return;
  }
  std::memset(sums, 0, rows * sizeof(float));
  for (int64_t first = 0; first < columns; first += ways) {
    const float* lines[ways];
    Vector weights[ways];
    unrolled<ways>([&](int j) {
      lines[j] = matrix.data + std::min(first + j, columns - 1) * matrix.strides.column;
      weights[j] = broadcast(first + j < columns ? factors[first + j] : 0);
    });
    for_each_vector(rows, [&](auto at) {
      Vector sum = at.load(sums);
      unrolled<ways>([&](int j) { sum = fused(magnitude(at.load(lines[j])), weights[j], sum); });
      at.store(sums, sum);
    });
  }
}

void invert(int64_t count, const float* from, float* to) {
  for (int64_t i = 0; i < count; ++i) to[i] = reciprocal(from[i]);
}

}  // namespace

[[INFER_FLATTEN]] void stage_int16(const Staging& shared) {
  // The lengths of several groups are measured first, since each ends in a long chain of
  // instructions. Their inputs stay in L1 meanwhile.
  constexpr int most_groups = 8;
  constexpr int64_t cached_floats = 4096;
  const Staging work = shared;  // Stores may alias anything, and would force a reread.
  const int64_t batch =
      group_rows * std::clamp<int64_t>(cached_floats / group_rows / (work.runs * work.run_length), 1, most_groups);
  for (int64_t first = 0; first < work.pixels; first += batch) {
    const int64_t count = std::min(batch, work.pixels - first);
    float multipliers[most_groups * group_rows];
    float scales[most_groups * group_rows];
    for (int64_t row = 0; row < count; row += group_rows) {
      const Octet found = RowGroup(work, first + row).multipliers();
      _mm256_storeu_ps(multipliers + row, found);
      _mm256_storeu_ps(scales + row, 1 / found);
    }
    for (int64_t row = 0; row < count; row += group_rows)
      RowGroup(work, first + row).write(multipliers + row, scales + row);
  }
}

// Outputs may differ in scale too, so each one's weights are first brought to one size.
[[INFER_FLATTEN]] void equalize(int64_t inputs, int64_t outputs, Matrix<const float> weights,
                                float* factors, float* scratch) {
  for (int64_t i = 0; i < outputs; ++i) scratch[i] = 1;
  weigh(inputs, outputs, weights, scratch, factors);
  invert(inputs, factors, factors);
  weigh(outputs, inputs, {weights.data, {weights.strides.column, weights.strides.row}}, factors,
        scratch);
  invert(outputs, scratch, scratch);
  weigh(inputs, outputs, weights, scratch, factors);
  // A window's factors are added up. Their sum must not make a finite input overflow.
  Vector total = broadcast(0);
  for_each_vector(inputs, [&](auto at) { total = add(total, at.load(factors)); });
  const float unit = reciprocal(sum_of_lanes(total));
  for (int64_t i = 0; i < inputs; ++i) factors[i] *= unit;
}

[[INFER_FLATTEN]] void pack_int16(int64_t depth, float* rows, const float* factors,
                                  std::byte* panel) {
  const auto each = [&](const auto& visit) {
    for (int64_t k = 0; k < depth; ++k)
      unrolled<tile_vectors>([&](int v) { visit(k, v, rows + k * tile_channels + v * lanes); });
  };
  Vector largest[tile_vectors] = {};
  each([&](int64_t k, int v, float* at) {
    const Vector weight = multiply(load(at), broadcast(reciprocal(factors[k])));
    store(at, weight);
    largest[v] = at_least(largest[v], magnitude(weight));
  });
  Vector units[tile_vectors];
  Vector squares[tile_vectors] = {};
  unrolled<tile_vectors>(
      [&](int v) { units[v] = divide(broadcast(1), at_least(largest[v], broadcast(0x1p-110F))); });
  each([&](int64_t /*k*/, int v, const float* at) {
    const Vector weight = multiply(load(at), units[v]);
    squares[v] = fused(weight, weight, squares[v]);
  });

  // Rounding may add this much to the length of a row or a column.
  const float slack = __builtin_sqrtf(static_cast<float>(depth)) / 2;
  const float weight_length = 0.998F * 0x1p31F / (INT16_MAX + slack) - slack;
  auto* words = reinterpret_cast<float*>(panel);
  unrolled<tile_vectors>([&](int v) {
    const Vector longest = divide(broadcast(weight_length), square_root(squares[v]));
    units[v] = multiply(units[v], at_most(longest, broadcast(INT16_MAX)));  // NaN passes.
    store(words + v * lanes, divide(broadcast(1), units[v]));
  });
  words += header_rows(Element::int16) * tile_channels;
  for (int64_t k = 0; k < depth; k += 2, words += tile_channels) {
    unrolled<tile_vectors>([&](int v) {
      const auto row = [&](int64_t index) {
        if (index == depth) return broadcast(0);
        return multiply(load(rows + index * tile_channels + v * lanes), units[v]);
      };
      store(words + v * lanes, to_pairs(row(k), row(k + 1)));
    });
  }
}

#endif
}  // namespace infer::cpu::INFER_ISA
