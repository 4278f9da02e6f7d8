#pragma once

#include <map>

#include "engine/ops/operator.h"

namespace infer::ops {

/// An Einsum's equation, with a label for each axis. Those of an ellipsis are negative.
struct Equation {
  explicit Equation(const Call& call);

  std::vector<Shape> inputs;
  Shape output;
  std::map<int64_t, int64_t> lengths;  ///< Of each label, after broadcasting.
};

}  // namespace infer::ops
