#pragma once

#include "engine/cuda/kernels/pack.h"
#include "engine/graph/activation.h"

namespace infer::cuda {

/// Whether depthwise kernels can fuse this activation. They unroll it up to 32 times, so they
/// support only the activations of mobile networks.
constexpr bool is_light(Activation::Kind kind) { return kind <= Activation::Kind::tanh; }

template <int N>
INFER_KERNEL Pack<N> activate_lightly(const Activation& activation, const Pack<N>& pack) {
  using Kind = Activation::Kind;
  const float a = activation.alpha;
  const float b = activation.beta;
  switch (activation.kind) {
    case Kind::clip: return pack.map([=](float x) { return clip(x, a, b); });
    case Kind::leaky_relu: return pack.map([=](float x) { return x < 0 ? a * x : x; });
    case Kind::hard_sigmoid: return pack.map([=](float x) { return clip(a * x + b, 0, 1); });
    case Kind::hard_swish: return pack.map([=](float x) { return x * clip(a * x + b, 0, 1); });
    case Kind::sigmoid: return pack.map([](float x) { return 1 / (1 + expf(-x)); });
    case Kind::swish: return pack.map([=](float x) { return x / (1 + expf(-a * x)); });
    case Kind::tanh: return pack.map([](float x) { return tanhf(x); });
    default: return pack;
  }
}

INFER_KERNEL float softplus(float x) { return larger(0, x) + log1pf(expf(-fabsf(x))); }

template <int N>
INFER_KERNEL Pack<N> activate(const Activation& activation, const Pack<N>& pack) {
  using Kind = Activation::Kind;
  const float a = activation.alpha;
  const float b = activation.beta;
  switch (activation.kind) {
    case Kind::gelu: return pack.map([](float x) { return x / 2 * erfcf(x * -0.70710678F); });
    case Kind::gelu_tanh:
      return pack.map(
          [](float x) { return x / 2 * (1 + tanhf(0.7978846F * (x + 0.044715F * x * x * x))); });
    case Kind::elu: return pack.map([=](float x) { return b * (x < 0 ? a * expm1f(x) : x); });
    case Kind::softplus: return pack.map([](float x) { return softplus(x); });
    case Kind::mish: return pack.map([](float x) { return x * tanhf(softplus(x)); });
    case Kind::erf: return pack.map([](float x) { return erff(x); });
    case Kind::exp: return pack.map([](float x) { return expf(x); });
    case Kind::sqrt: return pack.map([](float x) { return sqrtf(x); });
    case Kind::round: return pack.map([=](float x) { return a * rintf(clip(x / a, b, b + 255)); });
    default: return activate_lightly(activation, pack);
  }
}

}  // namespace infer::cuda
