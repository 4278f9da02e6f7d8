// Eigen's packet math. It lives in Eigen::internal, so only this file names it.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "engine/cpu/kernels/isa.h"

namespace infer::cpu::INFER_ISA {

using Vector = Eigen::internal::packet_traits<float>::type;
static_assert(sizeof(Vector) == lanes * sizeof(float));

// A template argument drops the vector type's may_alias, which these two do not need.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"
using Integers = Eigen::internal::unpacket_traits<Vector>::integer_packet;
using Square = Eigen::internal::PacketBlock<Vector, lanes>;  ///< The rows of a matrix.
#pragma GCC diagnostic pop

/// Calls `body(0)` to `body(Count - 1)` without a loop. An array that only constants index is
/// kept in registers; compilers unroll a loop too late for that.
template <int Count, typename Body>
void unrolled(const Body& body) {
  [&]<int... I>(std::integer_sequence<int, I...>) { (body(I), ...); }
  (std::make_integer_sequence<int, Count>{});
}

template <typename V = Vector>
V load(const float* from) {
  return Eigen::internal::ploadu<V>(from);
}
template <typename V = Vector>
V broadcast(float value) {
  return Eigen::internal::pset1<V>(value);
}
template <typename V>
void store(float* to, V value) {
  Eigen::internal::pstoreu(to, value);
}

/// Keeps the compiler from loading `value` from memory again for each use.
inline Vector in_register(Vector value) {
#if defined(__x86_64__)
  asm("" : "+v"(value));
#endif
  return value;
}

/// These two touch only the first `count` floats, where `count` is at most `lanes`.
inline Vector load_part(const float* from, int64_t count) {
#if defined(__AVX512F__)
  return Eigen::internal::ploadu<Vector>(from, static_cast<std::uint16_t>((1U << count) - 1));
#elif defined(__AVX2__)
  const __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                                          _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  return _mm256_maskload_ps(from, mask);
#else
  if (count == lanes) return load(from);
  float padded[lanes] = {};
  unrolled<lanes - 1>([&](int64_t i) { padded[i] = i < count ? from[i] : 0; });
  return load(padded);
#endif
}
inline void store_part(float* to, Vector value, int64_t count) {
#if defined(__AVX512F__)
  Eigen::internal::pstoreu(to, value, static_cast<std::uint16_t>((1U << count) - 1));
#elif defined(__AVX2__)
  // AMD's masked stores are slower than these pieces of four, two and one.
  if (count == lanes) return store(to, value);
  __m128 rest = _mm256_castps256_ps128(value);
  if ((count & 4) != 0) {
    _mm_storeu_ps(std::exchange(to, to + 4), rest);
    rest = _mm256_extractf128_ps(value, 1);
  }
  if ((count & 2) != 0) {
    _mm_storel_pi(reinterpret_cast<__m64*>(std::exchange(to, to + 2)), rest);
    rest = _mm_movehl_ps(rest, rest);
  }
  if ((count & 1) != 0) _mm_store_ss(to, rest);
#else
  if (count == lanes) return store(to, value);
  float padded[lanes];
  store(padded, value);
  unrolled<lanes - 1>([&](int64_t i) {
    if (i < count) to[i] = padded[i];
  });
#endif
}

/// The position of one vector within an array. Unless `Whole` is set, only the first `count` floats
/// are loaded and stored.
template <bool Whole>
struct Place {
  int64_t first;
  int64_t count;

  [[nodiscard]] Vector load(const float* array) const {
    return Whole ? INFER_ISA::load(array + first) : load_part(array + first, count);
  }
  void store(float* array, Vector value) const {
    Whole ? INFER_ISA::store(array + first, value) : store_part(array + first, value, count);
  }
};

/// Calls `body(place)` to cover `count` floats. The last few go through a vector too, so that a
/// result does not depend on where a thread's share of the work ends.
template <typename Body>
void for_each_vector(int64_t count, const Body& body) {
  int64_t first = 0;
  for (; first + lanes <= count; first += lanes) body(Place<true>{first, lanes});
  if (first < count) body(Place<false>{first, count - first});
}

inline void transpose(Square& square) { Eigen::internal::ptranspose(square); }

template <typename V>
V add(V a, V b) {
  return Eigen::internal::padd(a, b);
}
template <typename V>
V subtract(V a, V b) {
  return Eigen::internal::psub(a, b);
}
template <typename V>
V multiply(V a, V b) {
  return Eigen::internal::pmul(a, b);
}
/// a * b + c, in one instruction where there is one.
template <typename V>
V fused(V a, V b, V c) {
  return Eigen::internal::pmadd(a, b, c);
}
/// NaN if either is.
template <typename V>
V larger(V a, V b) {
  using Eigen::internal::pandnot, Eigen::internal::pcmp_eq, Eigen::internal::pmax;
  // pmax keeps a NaN in its first argument. One in the second is merged in by its bits.
  return Eigen::internal::por(pmax(a, b), pandnot(b, pcmp_eq(b, b)));
}

template <typename V>
V smaller(V a, V b) {
  using Eigen::internal::pnegate;
  return pnegate(larger(pnegate(a), pnegate(b)));
}

template <typename V>
V divide(V a, V b) {
  return Eigen::internal::pdiv(a, b);
}
/// Clips `value`, and lets NaN pass.
template <typename V>
V bounded(V value, V low, V high) {
  return Eigen::internal::pmin(Eigen::internal::pmax(value, low), high);
}
inline Vector at_most(Vector value, Vector high) { return Eigen::internal::pmin(value, high); }
inline Vector at_least(Vector value, Vector low) { return Eigen::internal::pmax(value, low); }
inline float largest_lane(Vector x) { return Eigen::internal::predux_max(x); }
inline float sum_of_lanes(Vector x) { return Eigen::internal::predux(x); }
/// Keeps the first `count` lanes, and zeroes the rest.
inline Vector first_lanes(Vector x, int64_t count) {
  using Eigen::internal::pcmp_lt, Eigen::internal::plset;
  return Eigen::internal::pand(x, pcmp_lt(plset<Vector>(0), broadcast(static_cast<float>(count))));
}
/// `negative` where x < 0, and `otherwise` elsewhere.
inline Vector by_sign(Vector x, Vector negative, Vector otherwise) {
  return Eigen::internal::pselect(Eigen::internal::pcmp_lt(x, broadcast(0)), negative, otherwise);
}
/// Ties go to the even one.
inline Vector nearest_integer(Vector x) { return Eigen::internal::print(x); }
inline Vector magnitude(Vector x) { return Eigen::internal::pabs(x); }
/// Moves the low nine bits of each float into its sign and exponent, over a mantissa of zero.
inline Vector low_bits_as_exponent(Vector x) {
  using Eigen::internal::preinterpret;
  return preinterpret<Vector>(Eigen::internal::plogical_shift_left<23>(preinterpret<Integers>(x)));
}
inline Vector hyperbolic_tangent(Vector x) { return Eigen::internal::ptanh(x); }
inline Vector square_root(Vector x) { return Eigen::internal::psqrt(x); }
inline Vector natural_logarithm(Vector x) { return Eigen::internal::plog(x); }
/// Calls the C library for each lane, since Eigen's power does not compile for SSE2.
inline Vector power(Vector base, Vector exponent) {
  float bases[lanes];
  float exponents[lanes];
  store(bases, base);
  store(exponents, exponent);
  for (int64_t i = 0; i < lanes; ++i) bases[i] = std::pow(bases[i], exponents[i]);
  return load(bases);
}

/// The part of an activation that is cheap enough to do in registers: the bounds of a clip. Any
/// other kind is left to finish_activation(). NaN passes through.
struct Bounds {
  explicit Bounds(const Activation& activation)
      : has_low(activation.kind == Activation::Kind::clip && activation.alpha != -infinity),
        has_high(activation.kind == Activation::Kind::clip && activation.beta != infinity),
        low(activation.alpha),
        high(activation.beta) {}

  static bool is_all_of(const Activation& activation) {
    return activation.kind == Activation::Kind::none || activation.kind == Activation::Kind::clip;
  }

  /// Applying a bound costs as much as a multiply-add, so one branch skips it for all the values.
  template <int Count>
  void apply(Vector (&values)[Count]) const {
    using Eigen::internal::pmax, Eigen::internal::pmin;
    if (has_low) unrolled<Count>([&](int i) { values[i] = pmax(values[i], broadcast(low)); });
    if (has_high) unrolled<Count>([&](int i) { values[i] = pmin(values[i], broadcast(high)); });
  }

  static constexpr float infinity = std::numeric_limits<float>::infinity();
  bool has_low;
  bool has_high;
  float low;
  float high;
};

}  // namespace infer::cpu::INFER_ISA
