#include "engine/session/gpu_planner.h"

#include "base/log.h"
#include "engine/backend/stop_check.h"
#include "engine/gpu/fault.h"
#include "engine/session/device_split.h"
#include "engine/session/verify.h"

namespace infer {
namespace {

Signature signature_of(const Graph& stage, const Signature& whole) {
  Signature signature{.types = {}, .is_of_pictures = whole.is_of_pictures};
  for (const ValueId input : stage.inputs) signature.types.push_back(stage.type(input));
  return signature;
}

struct GpuDraft {
  CompiledPlan plan;
  std::vector<DeviceStage> stages;  ///< Empty if the GPU takes the whole head.
};

GpuDraft draft_plan(Graph head, const Signature& inputs, const std::shared_ptr<Backend>& gpu,
                    CpuPlanner& cpu) {
  optimize(head, gpu->fusions());
  if (head.nodes.empty() && head.outputs.empty())
    gpu::fault(gpu::Fault::Kind::lasting, "every shape in the model depends on the data");
  std::vector<DeviceStage> stages = split_by_device(head, *gpu);
  if (stages.empty()) return {lower_graph(head, gpu, inputs), {}};

  for (DeviceStage& stage : stages) {
    const Graph& graph = stage.part.graph;
    const Signature own = signature_of(graph, inputs);
    stage.plan = stage.is_on_gpu
                     ? std::make_shared<const CompiledPlan>(lower_graph(graph, gpu, own))
                     : cpu.lower(graph, own);
  }
  CompiledPlan plan{gpu, inputs, {}, join_stages(head, stages)};
  for (const ValueId output : head.outputs) plan.outputs.push_back(head.type(output));
  plan.own_bytes = plan.program->own_bytes();
  return {std::move(plan), std::move(stages)};
}

}  // namespace

SharedPlan GpuPlanner::plan_unchecked(CpuPlanner& cpu, const std::shared_ptr<Backend>& gpu,
                                      const Signature& inputs) {
  auto [head, tail] = bind_graph(cpu.readable_graph(), inputs);
  CompiledPlan plan = draft_plan(std::move(head), inputs, gpu, cpu).plan;
  plan.tail = std::move(tail);
  return std::make_shared<const CompiledPlan>(std::move(plan));
}

// Stages are checked one by one, since a choice that the CPU makes between them, such as a TopK's,
// may turn a rounding error into any difference.
SharedPlan GpuPlanner::plan(const std::shared_ptr<Backend>& gpu, const CompiledPlan& on_cpu) {
  const StopCheck::Pause for_the_check;
  const Graph head = bind_graph(graph_in_floats(), on_cpu.inputs).head;
  GpuDraft draft = draft_plan(head, on_cpu.inputs, gpu, cpu_);
  std::string verdict;
  if (draft.stages.empty())
    verdict = check(draft.plan, head, std::bind_front(&CpuPlanner::plan, &cpu_));
  for (const DeviceStage& stage : draft.stages) {
    if (!stage.reason.empty())
      log(cpu_.options(), LogLevel::debug, "one stage runs on the CPU: " + stage.reason);
    if (!stage.is_on_gpu) continue;
    verdict = check(*stage.plan, stage.part.graph, [&](const Signature& inputs) {
      return inputs == stage.plan->inputs ? cpu_.lower(stage.part.graph, inputs) : nullptr;
    });
  }
  draft.plan.tail = on_cpu.tail;
  SharedPlan plan = std::make_shared<const CompiledPlan>(std::move(draft.plan));
  const Plan& summary = plan->program->plan();
  log(cpu_.options(), LogLevel::debug,
      fmt::format("{} has {} of weights, {} of arena and {} of workspace, and {}", gpu->device(),
                  size_text(summary.weight_bytes), size_text(summary.arena_bytes),
                  size_text(summary.workspace_bytes), verdict));
  return plan;
}

/// Throws unless the plans agree. The GPU always runs, and what is remembered is its answer, so a
/// card that has gone bad since is still caught.
std::string GpuPlanner::check(const CompiledPlan& on_gpu, const Graph& graph,
                              const Reference& on_cpu) {
  const Trial trial(on_gpu);
  const std::string key =
      fmt::format("answer {} on {}", trial.fingerprint(), on_gpu.backend->stack());
  if (cache_.find(key)) return "repeats an answer that the CPU has confirmed";

  const Precision precision = gpu_precision(cpu_.options().precision, on_gpu.inputs.is_of_pictures);
  std::optional<double> error;
  if (const std::optional<Signature> sample = trial.sample()) {
    // A model may refuse that batch, or not keep its pictures apart. The whole one then decides.
    gpu::fault_from([&] {
      const SharedPlan few = on_cpu(*sample);
      if (few && !few->tail) error = trial.compare(graph, *few, precision);
    });
  }
  if (!error) error = trial.compare(graph, *on_cpu(on_gpu.inputs), precision);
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
