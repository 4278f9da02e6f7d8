#include "engine/session/gpu_planner.h"

#include "base/log.h"
#include "engine/gpu/fault.h"
#include "engine/session/verify.h"

namespace infer {

SharedPlan GpuPlanner::plan(const std::shared_ptr<Backend>& gpu, const CompiledPlan& on_cpu) {
  SharedPlan plan = compile(graph_in_floats(), gpu, on_cpu.inputs);
  const std::string verdict = check(*plan, on_cpu);
  const Plan& summary = plan->program->plan();
  log(cpu_.options(), LogLevel::debug,
      fmt::format("{} has {} of weights, {} of arena and {} of workspace, and {}", gpu->device(),
                  size_text(summary.weight_bytes), size_text(summary.arena_bytes),
                  size_text(summary.workspace_bytes), verdict));
  return plan;
}

/// Throws unless the plans agree. The GPU always runs, and what is remembered is its answer, so a
/// card that has gone bad since is still caught.
std::string GpuPlanner::check(const CompiledPlan& on_gpu, const CompiledPlan& on_cpu) {
  const Trial trial(on_gpu);
  const std::string key =
      fmt::format("answer {} on {}", trial.fingerprint(), on_gpu.backend->stack());
  if (cache_.find(key)) return "repeats an answer that the CPU has confirmed";

  const Precision precision = gpu_precision(cpu_.options().precision, on_gpu.inputs.is_of_pictures);
  std::optional<double> error;
  if (const std::optional<Signature> sample = trial.sample()) {
    // A model may refuse that batch, or not keep its pictures apart. The whole one then decides.
    gpu::fault_from([&] { error = trial.compare(cpu_.graph(), *cpu_.plan(*sample), precision); });
  }
  if (!error) error = trial.compare(cpu_.graph(), on_cpu, precision);
  const std::string verdict = fmt::format("within {:.1e} of the CPU on a test input", *error);
  cache_.store(key, verdict);
  return "is " + verdict;
}

const Graph& GpuPlanner::graph_in_floats() {
  if (!in_floats_) {
    Graph graph = cpu_.graph();
    dequantize_weights(graph);
    in_floats_ = std::move(graph);
  }
  return *in_floats_;
}

}  // namespace infer
