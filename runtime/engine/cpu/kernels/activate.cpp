#include <algorithm>

#include "engine/cpu/kernels/functions.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// x * sigmoid(2 * u), where u is the argument of the tanh.
Vector gelu_by_tanh(Vector x) {
  constexpr float slope =
      -2 * log2_e * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  const Vector exponent = multiply(x, polynomial(multiply(x, x), slope * 0.044715F, slope));
  return divide(x, power_of_two_plus(exponent, 1));
}

Vector softplus(Vector x) {
  const Vector tail = log_of_one_plus(Exponential(subtract(broadcast(0), magnitude(x))).value());
  return by_sign(x, tail, add(x, tail));
}

/// With e = exp(x), tanh(softplus(x)) is n / (n + 2) for n = e * (e + 2). From x = 20 on it is 1.
Vector mish(Vector x) {
  const Vector e = Exponential(bounded(x, broadcast(-100), broadcast(20))).value();
  const Vector n = multiply(e, add(e, broadcast(2)));
  return multiply(x, divide(n, add(n, broadcast(2))));
}

/// Calls `apply` with the activation as a function of a vector.
template <typename Apply>
void with_function(const Activation& activation, const Apply& apply) {
  const Vector alpha = broadcast(activation.alpha);
  const Vector beta = broadcast(activation.beta);
  const auto hard_sigmoid = [=](Vector x) {
    return bounded(fused(alpha, x, beta), broadcast(0), broadcast(1));
  };
  const auto one_plus_exp = [](Vector x, float factor) {
    return power_of_two_plus(multiply(x, broadcast(factor * log2_e)), 1);
  };

  using Kind = Activation::Kind;
  switch (activation.kind) {
    case Kind::none: return apply([](Vector x) { return x; });
    case Kind::clip: return apply([=](Vector x) { return bounded(x, alpha, beta); });
    case Kind::leaky_relu:
      return apply([=](Vector x) { return by_sign(x, multiply(alpha, x), x); });
    case Kind::hard_sigmoid: return apply(hard_sigmoid);
    case Kind::hard_swish: return apply([=](Vector x) { return multiply(x, hard_sigmoid(x)); });
    case Kind::sigmoid:
      return apply([=](Vector x) { return divide(broadcast(1), one_plus_exp(x, -1)); });
    case Kind::swish:
      return apply(
          [=, factor = -activation.alpha](Vector x) { return divide(x, one_plus_exp(x, factor)); });
    case Kind::tanh: return apply([](Vector x) { return hyperbolic_tangent(x); });
    case Kind::gelu: return apply([](Vector x) { return multiply(x, normal_distribution(x)); });
    case Kind::gelu_tanh: return apply([](Vector x) { return gelu_by_tanh(x); });
    case Kind::elu:
      return apply([=](Vector x) {
        return multiply(beta, by_sign(x, multiply(alpha, Exponential(x).less_one()), x));
      });
    case Kind::softplus: return apply([](Vector x) { return softplus(x); });
    case Kind::mish: return apply([](Vector x) { return mish(x); });
    case Kind::erf: return apply([](Vector x) { return error_function(x); });
    case Kind::exp: return apply([](Vector x) { return Exponential(x).value(); });
    case Kind::sqrt: return apply([](Vector x) { return square_root(x); });
    case Kind::round:
      return apply([=, high = add(beta, broadcast(255))](Vector x) {
        return multiply(alpha, nearest_integer(bounded(divide(x, alpha), beta, high)));
      });
  }
}

[[INFER_FLATTEN]] void map_rows(const Activation& activation, int64_t rows, int64_t count,
                                const float* input, Strided<float> output) {
  with_function(activation, [=](auto function) {
    for (int64_t row = 0; row < rows; ++row) {
      const float* from = input + row * output.stride;
      float* to = output.data + row * output.stride;
      for_each_vector(count, [&](auto at) { at.store(to, function(at.load(from))); });
    }
  });
}

}  // namespace

void activate(const Activation& activation, int64_t count, const float* input, float* output) {
  if (activation.kind == Activation::Kind::none && input == output) return;
  map_rows(activation, 1, count, input, {output});
}

[[INFER_FLATTEN]] float exponentials(int64_t count, float factor, float* values) {
  constexpr int vectors = 4;
  const int64_t whole = count / (vectors * lanes) * (vectors * lanes);
  // A NaN need not win here, since it will spoil the sum.
  Vector tops[vectors];
  unrolled<vectors>([&](int v) { tops[v] = broadcast(values[0]); });
  for (int64_t i = 0; i < whole; i += vectors * lanes) {
    unrolled<vectors>([&](int v) { tops[v] = at_least(load(values + i + v * lanes), tops[v]); });
  }
  float largest = largest_lane(at_least(at_least(tops[0], tops[1]), at_least(tops[2], tops[3])));
  for (int64_t i = whole; i < count; ++i) largest = std::max(largest, values[i]);

  const auto power = [=, slope = broadcast(factor * log2_e)](Vector x) {
    return power_of_two_plus(multiply(subtract(x, broadcast(largest)), slope), 0);
  };
  Vector sum = broadcast(0);
  for (int64_t i = 0; i < whole; i += vectors * lanes) {
    Vector terms[vectors];
    unrolled<vectors>([&](int v) { terms[v] = power(load(values + i + v * lanes)); });
    sum = add(sum, add(add(terms[0], terms[1]), add(terms[2], terms[3])));
    unrolled<vectors>([&](int v) { store(values + i + v * lanes, terms[v]); });
  }
  for (int64_t i = whole; i < count; i += lanes) {
    const int64_t some = std::min(lanes, count - i);
    const Vector terms = first_lanes(power(load_part(values + i, some)), some);
    sum = add(sum, terms);
    store_part(values + i, terms, some);
  }
  return sum_of_lanes(sum);
}

void finish_activation(const Activation& activation, int64_t pixels, int64_t channels,
                       Target output) {
  if (Bounds::is_all_of(activation) || output.element != Element::float32) return;
  const Strided<float> values{reinterpret_cast<float*>(output.data), output.stride / word_bytes};
  if (values.stride == channels) {
    map_rows(activation, 1, pixels * channels, values.data, values);
  } else {
    map_rows(activation, pixels, channels, values.data, values);
  }
}

}  // namespace infer::cpu::INFER_ISA
