// Lowering: from the tasks of a schedule to work on the GPU.
#pragma once

#include <functional>
#include <vector>

#include "engine/cuda/arena.h"
#include "engine/cuda/entrance.h"
#include "engine/cuda/selection.h"
#include "engine/cuda/weights.h"
#include "engine/passes/passes.h"

namespace infer::cuda {

Fusions fusions();

/// As Backend::obstacle().
std::string obstacle(const Task& task);

/// Throws a lasting fault that names the first task for which the GPU has no kernel.
void check_support(const Schedule& schedule);

struct Step {
  Plan::Step summary;
  Accesses accesses;
  /// Chooses the step's method. Called once the weights and the arena are allocated, and again each
  /// time the workspace limit is lowered.
  std::function<Method(std::size_t workspace_limit, Workspace& workspace)> settle;

  /// The step's constants, except Method::filter.
  std::vector<std::shared_ptr<const Weight>> weights{};
};

/// What a model's programs share.
struct Resources {
  const Device* device;  ///< Null for a device profile.
  gpu::Blocks blocks;
  const Options& options;
  Heap& heap;
  Weights& weights;
  Selector& selector;
};

/// Turns a supported schedule into steps, and uploads its constants. The steps keep a reference to
/// the selector. The last step moves the alarm to the host, so it must wait for all the others.
std::vector<Step> lower(const Schedule& schedule, std::span<const Entrance> entrances,
                        const Arena& arena, const Resources& resources);

}  // namespace infer::cuda
