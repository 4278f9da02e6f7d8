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

  /// Frees what the plans share. For when there are none left.
  void release() { in_floats_.reset(); }

 private:
  const Graph& graph_in_floats();
  std::string check(const CompiledPlan& on_gpu, const CompiledPlan& on_cpu);

  CpuPlanner& cpu_;
  gpu::Cache& cache_;
  std::optional<Graph> in_floats_;  // A GPU's plans share weights by their addresses.
};

}  // namespace infer
