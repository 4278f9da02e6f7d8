#pragma once

#include "engine/cpu/instruction_sets.h"
#include "support/model_builder.h"

namespace infer::test {

inline constexpr int64_t precision_inputs = 256;

/// Each of its outputs is the sum of its inputs. Both are so many that int16 pays, if there is any.
inline ModelBuilder precision_model() {
  ModelBuilder model;
  const std::vector ones(precision_inputs * 64, 1.0F);
  model.output(model.node("MatMul", {model.input({1, precision_inputs}),
                                     model.constant(make_tensor(ones, {precision_inputs, 64}))}));
  return model;
}

inline bool host_has_int16() {
  return cpu::supported_kernel_sets().front().products_for(cpu::Element::int16) != nullptr;
}

}  // namespace infer::test
