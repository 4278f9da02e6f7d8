#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/backend/backend.h"
#include "engine/session/signature.h"

namespace infer {

/// Specialises a simplified graph for these inputs. Passing it copies no weights, since tensors
/// share their elements. Throws if a node cannot run.
Schedule schedule_for(Graph graph, std::span<const TensorType> inputs, const Fusions& fusions);

/// A program, and the back end that must outlive it.
struct CompiledPlan {
  std::shared_ptr<Backend> backend;
  Signature inputs;
  std::vector<TensorType> outputs;
  std::unique_ptr<const Program> program{};
};

using SharedPlan = std::shared_ptr<const CompiledPlan>;

/// Calls for one back end must not overlap. Throws if the plan is past the limits.
SharedPlan compile(const Graph& graph, const std::shared_ptr<Backend>& backend,
                   const Signature& inputs);

}  // namespace infer
