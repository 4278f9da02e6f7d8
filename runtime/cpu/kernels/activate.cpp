#include <algorithm>

#include <numbers>

#include "cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// 1 + 2^t, to two units in the last place, in half the operations of Eigen's exponential. It is
/// infinite from t = 128 on, so that a quotient by it vanishes.
Vector one_plus_power_of_two(Vector t) {
  // Adding this rounds to an integer, and leaves that in the low bits with an exponent's bias.
  const Vector shifter = broadcast(0x1.8p23F + 127);
  t = bounded(t, broadcast(-126), broadcast(128));
  const Vector shifted = add(t, shifter);
  const Vector fraction = subtract(t, subtract(shifted, shifter));
  Vector power = broadcast(0.0013264737F);  // A minimax fit of 2^fraction, from -1/2 to 1/2.
  // NOLINTNEXTLINE(modernize-use-std-numbers): the fit only comes near ln 2.
  for (const float coefficient : {0.009671517F, 0.055507336F, 0.24022242F, 0.693147F, 1.0F}) {
    power = fused(power, fraction, broadcast(coefficient));
  }
  return fused(power, low_bits_as_exponent(shifted), broadcast(1));
}

/// Calls `apply` with the activation as a function of a vector.
template <typename Apply>
void with_function(const Activation& activation, const Apply& apply) {
  constexpr float log2_e = std::numbers::log2e_v<float>;
  const Vector alpha = broadcast(activation.alpha);
  const Vector beta = broadcast(activation.beta);
  const auto hard_sigmoid = [=](Vector x) {
    return bounded(fused(alpha, x, beta), broadcast(0), broadcast(1));
  };
  const auto one_plus_exp = [](Vector x, float factor) {
    return one_plus_power_of_two(multiply(x, broadcast(factor * log2_e)));
  };

  using Kind = Activation::Kind;
  switch (activation.kind) {
    case Kind::none: return apply([](Vector x) { return x; });
    case Kind::clip: return apply([=](Vector x) { return bounded(x, alpha, beta); });
    case Kind::leaky_relu:
      return apply([=](Vector x) { return replace_negative(x, multiply(alpha, x)); });
    case Kind::hard_sigmoid: return apply(hard_sigmoid);
    case Kind::hard_swish: return apply([=](Vector x) { return multiply(x, hard_sigmoid(x)); });
    case Kind::sigmoid:
      return apply([=](Vector x) { return divide(broadcast(1), one_plus_exp(x, -1)); });
    case Kind::swish:
      return apply(
          [=, factor = -activation.alpha](Vector x) { return divide(x, one_plus_exp(x, factor)); });
    case Kind::tanh: return apply([](Vector x) { return hyperbolic_tangent(x); });
  }
}

/// The last few elements go through a vector too, so that a result does not depend on where a
/// thread's share of the work ends.
template <typename Function>
void map(int64_t count, const float* input, float* output, const Function& function) {
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) store(output + i, function(load(input + i)));
  if (i < count) store_part(output + i, function(load_part(input + i, count - i)), count - i);
}

[[gnu::flatten]] void map_rows(const Activation& activation, int64_t rows, int64_t count,
                               const float* input, Strided<float> output) {
  with_function(activation, [=](auto function) {
    for (int64_t row = 0; row < rows; ++row) {
      map(count, input + row * output.stride, output.data + row * output.stride, function);
    }
  });
}

}  // namespace

void activate(const Activation& activation, int64_t count, const float* input, float* output) {
  if (activation.kind == Activation::Kind::none && input == output) return;
  map_rows(activation, 1, count, input, {output});
}

void finish_activation(const Activation& activation, int64_t pixels, int64_t channels,
                       Strided<float> values) {
  using Kind = Activation::Kind;
  if (activation.kind == Kind::none || activation.kind == Kind::clip) return;
  if (values.stride == channels) {
    map_rows(activation, 1, pixels * channels, values.data, values);
  } else {
    map_rows(activation, pixels, channels, values.data, values);
  }
}

}  // namespace infer::cpu::INFER_ISA
