// Eigen's packet math. It lives in Eigen::internal, so only this file names it.
// The templates also take a plain float, which serves the channels that do not fill a vector.
#pragma once

#include <Eigen/Core>
#include <limits>
#include <utility>

#include "cpu/kernels/isa.h"

namespace infer::cpu::INFER_ISA {

using Vector = Eigen::internal::packet_traits<float>::type;
static_assert(sizeof(Vector) == lanes * sizeof(float));

template <typename V>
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
template <typename V>
V add(V a, V b) {
  return Eigen::internal::padd(a, b);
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
inline Vector exponential(Vector x) { return Eigen::internal::pexp(x); }
inline Vector hyperbolic_tangent(Vector x) { return Eigen::internal::ptanh(x); }

/// The part of an activation that is cheap enough to do in registers: the bounds of a clip, and
/// infinite ones for any other kind. NaN passes through.
struct Bounds {
  explicit Bounds(const Activation& activation)
      : is_whole(activation.kind == Activation::Kind::none ||
                 activation.kind == Activation::Kind::clip) {
    if (activation.kind == Activation::Kind::clip) {
      low = activation.alpha;
      high = activation.beta;
    }
  }

  template <typename V>
  [[nodiscard]] V apply(V value) const {
    return bounded(value, broadcast<V>(low), broadcast<V>(high));
  }

  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  bool is_whole;  ///< If not, activate() must follow.
};

}  // namespace infer::cpu::INFER_ISA
