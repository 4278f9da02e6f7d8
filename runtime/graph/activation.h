#pragma once

namespace infer {

/// A function of one float: an operator of its own, or the last act of a fused one.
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
  };

  Kind kind = Kind::none;
  float alpha = 0;
  float beta = 0;
};

}  // namespace infer
