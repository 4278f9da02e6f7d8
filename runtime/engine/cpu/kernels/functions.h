// Functions of a vector, each right to a few units in the last place. All let NaN pass.
#pragma once

#include <numbers>

#include "engine/cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {

inline constexpr float log2_e = std::numbers::log2e_v<float>;

/// The coefficients go from the highest power down.
template <typename... Floats>
Vector polynomial(Vector x, float leading, Floats... coefficients) {
  Vector sum = broadcast(leading);
  ((sum = fused(sum, x, broadcast(coefficients))), ...);
  return sum;
}

/// The integer nearest to a small number, and 2 to the power of that integer plus `Offset`. The
/// power is 0 for an exponent of -127, and infinite for one of 128.
template <int Offset = 0>
struct Rounded {
  // Adding this rounds to an integer, and leaves that in the low bits with an exponent's bias.
  static constexpr float shifter = 0x1.8p23F + 127 + Offset;

  explicit Rounded(Vector x)
      : power(low_bits_as_exponent(add(x, broadcast(shifter)))),
        integer(subtract(add(x, broadcast(shifter)), broadcast(shifter))) {}

  Vector power;
  Vector integer;
};

/// 2^t + addend, in half the operations of an exponential. It is infinite from t = 128 on, so that
/// a quotient by it vanishes.
inline Vector power_of_two_plus(Vector t, float addend) {
  const auto near_one = [](Vector x) {  // A minimax fit from -1/2 to 1/2.
    // NOLINTNEXTLINE(modernize-use-std-numbers): only near ln 2.
    return polynomial(x, 0.0013264737F, 0.009671517F, 0.055507336F, 0.24022242F, 0.693147F, 1.0F);
  };
#if defined(__AVX512F__)
  const Vector power = _mm512_scalef_ps(near_one(_mm512_reduce_ps(t, 0)), nearest_integer(t));
  return addend == 0 ? power : add(power, broadcast(addend));
#else
  t = bounded(t, broadcast(-127), broadcast(128));
  const Rounded whole(t);
  return fused(near_one(subtract(t, whole.integer)), whole.power, broadcast(addend));
#endif
}

/// exp(x) as `2 * half_scale * (1 + excess)`. Results under 2e-38 become 0.
class Exponential {
 public:
  explicit Exponential(Vector x) {
    x = bounded(x, broadcast(-87.5F), broadcast(89));
    const Rounded<-1> whole(multiply(x, broadcast(log2_e)));
    // ln 2 comes in two parts, the first of which is short enough to multiply exactly.
    const Vector rest = fused(whole.integer, broadcast(2.12194440e-4F),
                              fused(whole.integer, broadcast(-0.693359375F), x));  // NOLINT
    const Vector series =
        polynomial(rest, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F);
    half_scale_ = whole.power;
    excess_ = fused(multiply(rest, rest), series, rest);
  }

  [[nodiscard]] Vector value() const { return twice(fused(excess_, half_scale_, half_scale_)); }
  /// Keeps its precision near x = 0.
  [[nodiscard]] Vector less_one() const {
    return twice(fused(excess_, half_scale_, subtract(half_scale_, broadcast(0.5F))));
  }

 private:
  static Vector twice(Vector x) { return add(x, x); }

  Vector half_scale_;
  Vector excess_;
};

/// log(1 + x) for x from 0 to 1, by the series of 2 atanh(x / (2 + x)).
inline Vector log_of_one_plus(Vector x) {
  const Vector s = divide(x, add(x, broadcast(2)));
  return multiply(s, polynomial(multiply(s, s), 2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5,
                                2.0F / 3, 2.0F));
}

/// log2(1 - erf(t)) for t >= 0. A minimax fit for erf itself, which past t = 4.2 just falls away.
inline Vector log2_of_erfc(Vector t) {
  return multiply(t, polynomial(t, -5.872228e-05F, 0.00054961623F, -0.0018057388F, -0.00029699976F,
                                0.027875502F, -0.1483299F, -0.91844344F, -1.627907F));
}

inline Vector error_function(Vector x) {
  const Vector logarithm = multiply(log2_of_erfc(magnitude(x)), broadcast(1 / log2_e));
  const Vector negative = Exponential(logarithm).less_one();
  return by_sign(x, negative, magnitude(negative));
}

/// The chance that a standard normal variable is below x, to within 2e-7.
inline Vector normal_distribution(Vector x) {
  const Vector t = multiply(magnitude(x), broadcast(1 / std::numbers::sqrt2_v<float>));
  const Vector tail = power_of_two_plus(subtract(log2_of_erfc(t), broadcast(1)), 0);
  return by_sign(x, tail, subtract(broadcast(1), tail));
}

}  // namespace infer::cpu::INFER_ISA
