#pragma once

namespace infer {

/// A function of one float. It runs as an operator of its own, or fused onto the end of another.
struct Activation {
  enum class Kind {
    none,
    clip,          ///< min(max(x, alpha), beta), which covers Relu.
    leaky_relu,    ///< x < 0 ? alpha * x : x
    hard_sigmoid,  ///< clip(alpha * x + beta, 0, 1)
    hard_swish,    ///< x * hard_sigmoid(x)
    sigmoid,
    swish,  ///< x * sigmoid(alpha * x), which covers SiLU.
    tanh,
    gelu,       ///< x / 2 * (1 + erf(x / sqrt(2)))
    gelu_tanh,  ///< x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))
    elu,        ///< beta * (x < 0 ? alpha * (exp(x) - 1) : x), which covers Selu.
    softplus,   ///< log(1 + exp(x))
    mish,       ///< x * tanh(softplus(x))
    erf,
    exp,
    sqrt,
    round,  ///< Fake quantisation, with scale alpha and zero point -beta.
  };

  Kind kind = Kind::none;
  float alpha = 0;
  float beta = 0;
};

}  // namespace infer
