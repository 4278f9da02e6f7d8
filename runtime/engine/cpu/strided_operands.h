#pragma once

#include "engine/backend/schedule.h"

namespace infer::cpu {

/// Lets each product of two computed tensors read its operands where they lay before they were
/// split and transposed, and drops those copies. The products pack or stage their operands anyway.
/// Ahead of a softmax, it also takes over a constant factor on an operand.
void read_operands_in_place(Schedule& schedule);

/// The factor, if all that the task does is to multiply its first input by one positive constant.
std::optional<float> positive_factor(const Task& task);

}  // namespace infer::cpu
