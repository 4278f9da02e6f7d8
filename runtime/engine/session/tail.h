// Running the part of a graph whose shapes come from the data. See passes/stages.h.
#pragma once

#include <span>
#include <vector>

#include "engine/session/cpu_planner.h"

namespace infer {

/// Runs the tail of `plan` on what its program gave, and returns the model's outputs. The steps
/// that ran are appended to `profile`, if there is one.
std::vector<Tensor> run_tail(const CompiledPlan& plan, std::span<const Tensor> head_outputs,
                             CpuPlanner& planner, SharedArena& arena, Plan* profile = nullptr);

/// Runs a whole plan for the CPU on inputs of zeros, and returns the types of the model's outputs.
std::vector<TensorType> example_output_types(const CompiledPlan& plan, CpuPlanner& planner);

/// The program's plan, and the tail's stages if there are any.
Plan describe(const CompiledPlan& plan);

}  // namespace infer
