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
  /// Called once the weights and the arena have their memory, and again with each smaller limit.
  std::function<Method(std::size_t workspace_limit, Workspace& workspace)> settle;
  std::vector<std::shared_ptr<const Weight>> weights{};  ///< All but Method::filter.
};

/// What a model's programs share.
struct Resources {
  const Device* device;  ///< Null for a GPU that is only described.
  gpu::Blocks blocks;
  const Options& options;
  Heap& heap;
  Weights& weights;
  Selector& selector;
};

/// Uploads the constants of a supported schedule. The steps keep a reference to the selector. The
/// last step moves the alarm to the host, and so must wait for all the others.
std::vector<Step> lower(const Schedule& schedule, std::span<const Entrance> entrances,
                        const Arena& arena, const Resources& resources);

}  // namespace infer::cuda
