#pragma once

#include <map>

#include "engine/ops/operator.h"

namespace infer::ops {

/// An Einsum's equation, with a label for each axis. The axes of an ellipsis have negative labels.
struct Equation {
  explicit Equation(const Call& call);

  std::vector<Shape> inputs;
  Shape output;
  std::map<int64_t, int64_t> lengths;  ///< The length of each label's axis, after broadcasting.
};

}  // namespace infer::ops
