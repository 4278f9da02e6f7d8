#pragma once

#include <optional>
#include <string>

#include "engine/gpu/cache.h"
#include "engine/session/cpu_planner.h"

namespace infer {

/// Makes a model's plans for a GPU, and checks each against the CPU. Calls must not overlap.
class GpuPlanner {
 public:
  /// Both must outlive the planner.
  GpuPlanner(CpuPlanner& cpu, gpu::Cache& cache) : cpu_(cpu), cache_(cache) {}

  /// The counterpart of `on_cpu`. Throws a gpu::Fault if there is none, or if the two disagree.
  SharedPlan plan(const std::shared_ptr<Backend>& gpu, const CompiledPlan& on_cpu);

  /// For a GPU that is only described, so that nothing can be checked.
  static SharedPlan plan_unchecked(CpuPlanner& cpu, const std::shared_ptr<Backend>& gpu,
                                   const Signature& inputs);

  /// Frees what the plans share. For when there are none left.
  void release() { in_floats_.reset(); }

 private:
  const Graph& graph_in_floats();
  /// The CPU's plan for what a GPU's computes, at some batch size. Null if it has none for that.
  using Reference = std::function<SharedPlan(const Signature&)>;

  std::string check(const CompiledPlan& on_gpu, const Graph& graph, const Reference& on_cpu);

  CpuPlanner& cpu_;
  gpu::Cache& cache_;
  std::optional<Graph> in_floats_;  // A GPU's plans share weights by their addresses.
};

}  // namespace infer
