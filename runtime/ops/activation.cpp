#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/families.h"

namespace infer::ops {
namespace {

using Kind = Activation::Kind;
constexpr float infinity = std::numeric_limits<float>::infinity();

/// Unlike std::clamp, this allows `low > high`, as ONNX does. NaN passes through.
float bounded(float x, float low, float high) { return std::min(std::max(x, low), high); }

Binding mapping(const Call& call, Activation activation) {
  const Mapping work{activation, element_count(call.float_shape())};
  return {{call.type()}, work, [work](const Operands& data) {
            for (int64_t i = 0; i < work.count; ++i) {
              data.out()[i] = activate(work.activation, data.in()[i]);
            }
          }};
}

}  // namespace

float activate(const Activation& activation, float x) {
  const auto [kind, alpha, beta] = activation;
  switch (kind) {
    case Kind::none: break;
    case Kind::clip: return bounded(x, alpha, beta);
    case Kind::leaky_relu: return x < 0 ? alpha * x : x;
    case Kind::hard_sigmoid: return bounded(alpha * x + beta, 0, 1);
    case Kind::hard_swish: return x * bounded(alpha * x + beta, 0, 1);
    case Kind::sigmoid: return 1 / (1 + std::exp(-x));
    case Kind::swish: return x / (1 + std::exp(-alpha * x));
    case Kind::tanh: return std::tanh(x);
  }
  return x;
}

Binding relu(const Call& call) { return mapping(call, {Kind::clip, 0, infinity}); }

Binding clip(const Call& call) {
  return mapping(call, {Kind::clip, call.has(1) ? call.scalar(1) : -infinity,
                        call.has(2) ? call.scalar(2) : infinity});
}

Binding leaky_relu(const Call& call) {
  return mapping(call, {Kind::leaky_relu, call.node.attribute("alpha", 0.01F)});
}

Binding hard_sigmoid(const Call& call) {
  return mapping(call, {Kind::hard_sigmoid, call.node.attribute("alpha", 0.2F),
                        call.node.attribute("beta", 0.5F)});
}

// The importer refuses these attributes; they come from a HardSigmoid fused with its Mul.
Binding hard_swish(const Call& call) {
  return mapping(call, {Kind::hard_swish, call.node.attribute("alpha", 1.0F / 6),
                        call.node.attribute("beta", 0.5F)});
}

Binding sigmoid(const Call& call) { return mapping(call, {Kind::sigmoid}); }

Binding swish(const Call& call) {
  return mapping(call, {Kind::swish, call.node.attribute("alpha", 1.0F)});
}

Binding tanh(const Call& call) { return mapping(call, {Kind::tanh}); }

}  // namespace infer::ops
