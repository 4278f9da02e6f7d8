// Lowering: from the tasks of a schedule to work on the GPU.
#pragma once

#include <functional>
#include <vector>

#include "cuda/arena.h"
#include "cuda/selection.h"
#include "cuda/weights.h"
#include "passes/passes.h"

namespace infer::cuda {

Fusions fusions();

/// Throws a lasting fault that names the first task for which the GPU has no kernel.
void check_support(const Schedule& schedule);

struct Step {
  Plan::Step summary;
  /// Called once the weights and the arena have their memory, and again with each smaller limit.
  std::function<Method(std::size_t workspace_limit, Workspace& workspace)> settle;
};

struct Lowered {
  std::vector<Step> steps;
  std::vector<std::shared_ptr<const Weight>> weights;
};

/// Uploads the constants of a supported schedule. The steps keep a reference to `selector`.
Lowered lower(const Schedule& schedule, Precision precision, const Arena& arena, Weights& weights,
              Selector& selector);

}  // namespace infer::cuda
