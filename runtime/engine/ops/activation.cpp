#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "engine/ops/elements.h"
#include "engine/ops/families.h"
#include "engine/ops/reals.h"

namespace infer::ops {
namespace {

using Kind = Activation::Kind;
constexpr float infinity = std::numeric_limits<float>::infinity();

/// Unlike std::clamp, this allows `low > high`, as ONNX does. NaN passes through.
float bounded(float x, float low, float high) { return std::min(std::max(x, low), high); }

/// log(1 + exp(x)), in a form that does not overflow.
float soft_maximum_with_zero(float x) {
  return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
}

Binding mapping(const Call& call, Activation activation) {
  const Mapping work{activation, element_count(call.float_shape())};
  return {{call.type()}, work, [work](const Operands& data) {
            for (int64_t i = 0; i < work.count; ++i) {
              data.out()[i] = activate(work.activation, data.in()[i]);
            }
          }};
}

Binding clip_plainly(const Call& call) {
  return visit_wide(call.type().element, [&]<typename T>(Elements<T> elements) {
    const auto bound = [&](std::size_t input, T fallback) {
      if (!call.has(input)) return fallback;
      call.common_element(0, input);
      require(call.type(input).count() == 1, "input {} must be one number", input);
      return elements.load(call.constant(input).bytes().data(), 0);
    };
    return map_plainly(call, elements, call.type().element,
                       [low = bound(1, std::numeric_limits<T>::lowest()),
                        high = bound(2, std::numeric_limits<T>::max())](T x) {
                         return std::min(std::max(x, low), high);
                       });
  });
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
    case Kind::gelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<float>);
    case Kind::gelu_tanh: return x / 2 * (1 + std::tanh(0.7978846F * (x + 0.044715F * x * x * x)));
    case Kind::elu: return beta * (x < 0 ? alpha * std::expm1(x) : x);
    case Kind::softplus: return soft_maximum_with_zero(x);
    case Kind::mish: return x * std::tanh(soft_maximum_with_zero(x));
    case Kind::erf: return std::erf(x);
    case Kind::exp: return std::exp(x);
    case Kind::sqrt: return std::sqrt(x);
    case Kind::round: return alpha * level_of(x, {alpha, -static_cast<int>(beta)});
  }
  return x;
}

Binding relu(const Call& call) { return mapping(call, {Kind::clip, 0, infinity}); }

Binding clip(const Call& call) {
  if (call.type().element != DataType::float32) return clip_plainly(call);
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

// A file's HardSwish cannot have alpha and beta. They come from a HardSigmoid fused with its Mul.
Binding hard_swish(const Call& call) {
  return mapping(call, {Kind::hard_swish, call.node.attribute("alpha", 1.0F / 6),
                        call.node.attribute("beta", 0.5F)});
}

Binding sigmoid(const Call& call) { return mapping(call, {Kind::sigmoid}); }

Binding swish(const Call& call) {
  return mapping(call, {Kind::swish, call.node.attribute("alpha", 1.0F)});
}

Binding tanh(const Call& call) { return mapping(call, {Kind::tanh}); }

Binding gelu(const Call& call) {
  const auto form = call.node.attribute<std::string>("approximate", "none");
  if (form != "none" && form != "tanh") refuse("the approximation '{}'", form);
  return mapping(call, {form == "tanh" ? Kind::gelu_tanh : Kind::gelu});
}

Binding elu(const Call& call) {
  return mapping(call, {Kind::elu, call.node.attribute("alpha", 1.0F), 1});
}

Binding selu(const Call& call) {
  return mapping(call, {Kind::elu, call.node.attribute("alpha", 1.6732632F),
                        call.node.attribute("gamma", 1.050701F)});
}

Binding softplus(const Call& call) { return mapping(call, {Kind::softplus}); }
Binding mish(const Call& call) { return mapping(call, {Kind::mish}); }
Binding erf(const Call& call) { return mapping(call, {Kind::erf}); }
Binding exp(const Call& call) { return mapping(call, {Kind::exp}); }
Binding sqrt(const Call& call) { return mapping(call, {Kind::sqrt}); }

Binding fake_quantize(const Call& call) {
  return mapping(call, {Kind::round, call.node.attribute("scale", 1.0F),
                        static_cast<float>(-call.node.attribute<int64_t>("zero", 0))});
}

}  // namespace infer::ops
