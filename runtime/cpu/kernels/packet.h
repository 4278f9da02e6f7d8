// Eigen's packet math. It lives in Eigen::internal, so only this file names it.
// The templates also take a plain float, which serves a pool's last few channels.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <limits>
#include <utility>

#include "cpu/kernels/isa.h"

namespace infer::cpu::INFER_ISA {

using Vector = Eigen::internal::packet_traits<float>::type;
static_assert(sizeof(Vector) == lanes * sizeof(float));

// A template argument drops the vector type's may_alias, which these two do not need.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"
using Integers = Eigen::internal::unpacket_traits<Vector>::integer_packet;
using Square = Eigen::internal::PacketBlock<Vector, lanes>;  ///< The rows of a matrix.
#pragma GCC diagnostic pop

template <typename V>
// NOLINTNEXTLINE(bugprone-sizeof-expression): V may be a float.
inline constexpr int64_t lanes_of = sizeof(V) / sizeof(float);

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

/// These two touch only the first `count` floats, where `count` is at most `lanes`.
inline Vector load_part(const float* from, int64_t count) {
#if defined(__AVX512F__)
  return Eigen::internal::ploadu<Vector>(from, static_cast<std::uint16_t>((1U << count) - 1));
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
#else
  if (count == lanes) return store(to, value);
  float padded[lanes];
  store(padded, value);
  unrolled<lanes - 1>([&](int64_t i) {
    if (i < count) to[i] = padded[i];
  });
#endif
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

inline float larger(float a, float b) { return b > a || b != b ? b : a; }

template <typename V>
V divide(V a, V b) {
  return Eigen::internal::pdiv(a, b);
}
/// Clips `value`, and lets NaN pass.
template <typename V>
V bounded(V value, V low, V high) {
  return Eigen::internal::pmin(Eigen::internal::pmax(value, low), high);
}
/// `negative` where x < 0, and x elsewhere.
inline Vector replace_negative(Vector x, Vector negative) {
  return Eigen::internal::pselect(Eigen::internal::pcmp_lt(x, broadcast(0)), negative, x);
}
/// Moves the low nine bits of each float into its sign and exponent, over a mantissa of zero.
inline Vector low_bits_as_exponent(Vector x) {
  using Eigen::internal::preinterpret;
  return preinterpret<Vector>(Eigen::internal::plogical_shift_left<23>(preinterpret<Integers>(x)));
}
inline Vector hyperbolic_tangent(Vector x) { return Eigen::internal::ptanh(x); }

/// The part of an activation that is cheap enough to do in registers: the bounds of a clip. Any
/// other kind is left to finish_activation(). NaN passes through.
struct Bounds {
  explicit Bounds(const Activation& activation)
      : has_low(activation.kind == Activation::Kind::clip),
        has_high(has_low && activation.beta != std::numeric_limits<float>::infinity()),
        low(activation.alpha),
        high(activation.beta) {}

  /// A bound costs as much as a multiply-add, and a branch around several costs less.
  template <int Count>
  void apply(Vector (&values)[Count]) const {
    if (!has_low) return;
    unrolled<Count>([&](int i) { values[i] = Eigen::internal::pmax(values[i], broadcast(low)); });
    if (!has_high) return;
    unrolled<Count>([&](int i) { values[i] = Eigen::internal::pmin(values[i], broadcast(high)); });
  }

  bool has_low;
  bool has_high;
  float low;
  float high;
};

}  // namespace infer::cpu::INFER_ISA
