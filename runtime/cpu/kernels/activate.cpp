#include <algorithm>

#include "cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// The last few elements go through a vector too, so that a result does not depend on where a
/// thread's share of the work ends.
template <typename Function>
void map(int64_t count, const float* input, float* output, Function function) {
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) store(output + i, function(load(input + i)));
  if (i == count) return;
  float rest[lanes] = {};
  std::copy(input + i, input + count, rest);
  store(rest, function(load(rest)));
  std::copy_n(rest, count - i, output + i);
}

}  // namespace

void activate(const Activation& activation, int64_t count, const float* input, float* output) {
  const Vector alpha = broadcast(activation.alpha);
  const Vector beta = broadcast(activation.beta);
  const Vector one = broadcast(1);
  const auto hard_sigmoid = [=](Vector x) {
    return bounded(fused(alpha, x, beta), broadcast(0), one);
  };
  const auto over_one_plus_exp = [=](Vector numerator, Vector x, float factor) {
    return divide(numerator, add(one, exponential(multiply(x, broadcast(factor)))));
  };
  const auto apply = [=](auto function) { map(count, input, output, function); };

  using Kind = Activation::Kind;
  switch (activation.kind) {
    case Kind::none:
      if (input != output) std::copy_n(input, count, output);
      return;
    case Kind::clip: return apply([=](Vector x) { return bounded(x, alpha, beta); });
    case Kind::leaky_relu:
      return apply([=](Vector x) { return replace_negative(x, multiply(alpha, x)); });
    case Kind::hard_sigmoid: return apply(hard_sigmoid);
    case Kind::hard_swish: return apply([=](Vector x) { return multiply(x, hard_sigmoid(x)); });
    case Kind::sigmoid: return apply([=](Vector x) { return over_one_plus_exp(one, x, -1); });
    case Kind::swish:
      return apply([=](Vector x) { return over_one_plus_exp(x, x, -activation.alpha); });
    case Kind::tanh: return apply(hyperbolic_tangent);
  }
}

}  // namespace infer::cpu::INFER_ISA
