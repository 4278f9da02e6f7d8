// Floats on their way into products of 16-bit integers.
//
// A dot product is at most the length of one vector times that of the other. So each row of inputs,
// and each column of weights, is scaled to a fixed length before it is rounded. No sum can then
// pass 31 bits, whatever the numbers were, and a partial sum that wraps around does no harm.
#include "engine/cpu/kernels/narrow.h"

namespace infer::cpu::INFER_ISA {
#if defined(__AVX2__)
namespace {

/// A row's length before rounding. No element can be larger, so each fits 16 bits. The rest is room
/// for the error of measuring the length in floats.
constexpr float input_length = 32'700;

/// The rows that are staged together. Each gets one lane of an `Octet`.
constexpr int group_rows = 8;
using Octet = __m256;
using Bits [[gnu::vector_size(sizeof(Vector))]] = std::uint32_t;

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

/// The lanes of `a` and then those of `b`, each times `scale` and rounded to 16 bits.
Vector to_int16(Vector a, Vector b, Vector scale) {
#if defined(__AVX512F__)
  // Adding this leaves the nearest integer in the low half of a float.
  const auto rounded = [&](Vector x) { return __m512i(fused(x, scale, broadcast(0x1.8p23F))); };
  constexpr auto low_halves = []<short... I>(std::integer_sequence<short, I...>) {
    return __v32hi{short{2 * I}...};
  }
  (std::make_integer_sequence<short, 2 * lanes>{});
  return Vector(_mm512_permutex2var_epi16(rounded(a), __m512i(low_halves), rounded(b)));
#else
  const auto rounded = [&](Vector x) { return _mm256_cvtps_epi32(multiply(x, scale)); };
  return Vector(_mm256_permute4x64_epi64(_mm256_packs_epi32(rounded(a), rounded(b)), 0xD8));
#endif
}

/// A word for each lane, with `low` and `high` rounded to 16 bits each.
Vector to_pairs(Vector low, Vector high) {
#if defined(__AVX512F__)
  const auto rounded = [](Vector x) { return Words(_mm512_cvtps_epi32(x)); };
#else
  const auto rounded = [](Vector x) { return Words(_mm256_cvtps_epi32(x)); };
#endif
  return Vector((Bits(rounded(low)) & 0xFFFFU) | Bits(rounded(high)) << 16U);
}

/// Keeps the compiler from holding each of a series of addresses in a variable of its own.
template <typename Byte>
Byte* opaque(Byte* address) {
  asm("" : "+r"(address));
  return address;
}

/// The floats of a run: `whole` in pairs of vectors, and then `rest` more.
struct RunShape {
  explicit RunShape(int64_t length) : rest(length % (2 * lanes)), whole(length - rest) {}

  /// Calls `visit(i, load...)` for each pair of vectors, or for a last single one. Each `load`
  /// takes the start of a run.
  template <typename Visit>
  void for_each_pair(const Visit& visit) const {
    const auto all = [](int64_t at) { return [at](const float* run) { return load(run + at); }; };
    const auto some = [](int64_t at, int64_t count) {
      return [at, count](const float* run) { return load_part(run + at, count); };
    };
    for (int64_t i = 0; i < whole; i += 2 * lanes) visit(i, all(i), all(i + lanes));
    if (rest > lanes) {
      visit(whole, all(whole), some(whole + lanes, rest - lanes));
    } else if (rest > 0) {
      visit(whole, some(whole, rest));
    }
  }

  int64_t rest;
  int64_t whole;
};

/// Stages `Rows` rows at a time. `locate(pixel, run, starts)` finds one run of each.
template <int Rows, typename Locate>
class RowStager {
 public:
  RowStager(const Staging& work, Locate locate)
      : work_(work), shape_(work.run_length), locate_(locate) {}

  // The lengths of several groups are measured first, since each ends in a long chain of
  // instructions. Their inputs stay in L1 meanwhile. A last group overlaps the one before.
  void run() const {
    constexpr int most_groups = 8;
    constexpr int cached_floats = 4096;
    const auto depth = static_cast<int>(work_.runs * work_.run_length);
    const int64_t batch = int64_t{Rows} * std::clamp(cached_floats / Rows / depth, 1, most_groups);
    for (int64_t first = 0; first < work_.pixels; first += batch) {
      const auto each_group = [&, end = std::min(first + batch, work_.pixels)](const auto& visit) {
        for (int64_t pixel = first, group = 0; pixel < end; pixel += Rows, ++group)
          visit(std::min(pixel, work_.pixels - Rows), group);
      };
      float multipliers[most_groups][group_rows];
      float scales[most_groups][group_rows];
      each_group([&](int64_t pixel, int64_t group) {
        const Octet found = multipliers_from(pixel);
        _mm256_storeu_ps(multipliers[group], found);
        _mm256_storeu_ps(scales[group], 1 / found);
      });
      each_group(
          [&](int64_t pixel, int64_t group) { write(pixel, multipliers[group], scales[group]); });
    }
  }

 private:
  /// The factor that scales each row to `input_length`. It is NaN for a row that is not finite.
  [[nodiscard]] Octet multipliers_from(int64_t pixel) const {
    const Octet length = _mm256_set1_ps(input_length);
    const Octet squares = sums_of_squares(pixel, [](Vector x, int /*row*/) { return x; });
    const auto is_tiny = squares < 0x1p-90F;
    const auto is_huge = !(squares < 0x1p120F);
    if (__builtin_expect(_mm256_movemask_ps(Octet(is_tiny | is_huge)) == 0, 1))
      return length / _mm256_sqrt_ps(squares);

    const Octet one = _mm256_set1_ps(1);
    const Octet boosts = is_tiny ? one * 0x1p90F : is_huge ? one * 0x1p-80F : one;
    const Octet boosted = sums_of_squares(
        pixel, [&](Vector x, int row) { return multiply(x, broadcast(boosts[row])); });
    const Octet multipliers = length / _mm256_sqrt_ps(boosted) * boosts + boosted * 0;
    return _mm256_min_ps(one * 0x1p120F, multipliers);  // For a row of zeros. NaN passes.
  }

  template <typename Boost>
  [[nodiscard]] Octet sums_of_squares(int64_t pixel, const Boost& boost) const {
    Vector sums[Rows] = {};
    for_each_run(pixel, [&](int64_t start, const float* const(&inputs)[Rows]) {
      const auto add_squares = [&](const auto& read) {
        const Vector factors = read(work_.factors + start);
        unrolled<Rows>([&](int row) {
          const Vector x = boost(multiply(read(inputs[row]), factors), row);
          sums[row] = fused(x, x, sums[row]);
        });
      };
      shape_.for_each_pair([&](int64_t /*i*/, const auto&... reads) { (add_squares(reads), ...); });
    });
    Vector all[group_rows];
    unrolled<group_rows>([&](int row) { all[row] = sums[row % Rows]; });
    return sums_of(all);
  }

  void write(int64_t pixel, const float* multipliers, const float* scales) const {
    const int64_t stride = work_.output.stride;
    std::byte* output = work_.output.data + pixel * stride;
    Vector scaling[Rows];
    unrolled<Rows>([&](int row) { scaling[row] = broadcast(multipliers[row]); });
    for_each_run(pixel, [&](int64_t start, const float* const(&inputs)[Rows]) {
      shape_.for_each_pair([&](int64_t i, const auto&... reads) {
        const Vector factors[] = {reads(work_.factors + start)...};
        std::byte* to = output + (start + i) * 2;
        unrolled<Rows>([&](int row) {
          Vector values[2] = {reads(inputs[row])...};
          unrolled<sizeof...(reads)>([&](int v) { values[v] = multiply(values[v], factors[v]); });
          store(reinterpret_cast<float*>(to), to_int16(values[0], values[1], scaling[row]));
          to = opaque(to + stride);
        });
      });
    });
    output += round_up(work_.runs * work_.run_length * 2, word_bytes);
    unrolled<Rows>([&](int row) {
      std::memcpy(output, scales + row, word_bytes);
      output = opaque(output + stride);
    });
  }

  template <typename Visit>
  void for_each_run(int64_t pixel, const Visit& visit) const {
    for (int64_t run = 0; run < (Locate::has_runs ? work_.runs : 1); ++run) {
      const float* inputs[Rows];
      locate_(pixel, run, inputs);
      visit(run * work_.run_length, inputs);
    }
  }

  const Staging work_;  // Stores may alias anything, and would force a reread.
  const RunShape shape_;
  const Locate locate_;
};

template <bool HasRuns>
struct EvenRows {
  static constexpr bool has_runs = HasRuns;

  template <int Rows>
  void operator()(int64_t pixel, int64_t run, const float* (&starts)[Rows]) const {
    const std::byte* start = input.data + pixel * input.stride + run * run_stride;
    unrolled<Rows>([&](int row) {
      starts[row] = reinterpret_cast<const float*>(start);
      start = opaque(start + input.stride);
    });
  }

  Source input;
  int64_t run_stride;
};

struct ListedRows {
  static constexpr bool has_runs = true;

  template <int Rows>
  void operator()(int64_t pixel, int64_t run, const float* (&starts)[Rows]) const {
    const std::byte* const* list = sources + run * pixels + pixel;
    unrolled<Rows>([&](int row) { starts[row] = reinterpret_cast<const float*>(list[row]); });
  }

  const std::byte* const* sources;
  int64_t pixels;
};

template <typename Locate>
[[gnu::noinline, INFER_FLATTEN]] void stage_rows(const Staging& work, Locate locate) {
  if (work.pixels >= group_rows) return RowStager<group_rows, Locate>(work, locate).run();
  RowStager<1, Locate>(work, locate).run();
}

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

void stage_int16(const Staging& work) {
  if (work.sources != nullptr) return stage_rows(work, ListedRows{work.sources, work.pixels});
  if (work.runs > 1) return stage_rows(work, EvenRows<true>{work.input, work.run_stride});
  stage_rows(work, EvenRows<false>{work.input, 0});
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
