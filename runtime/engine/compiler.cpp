#include "engine/compiler.h"

#include <algorithm>

#include "engine/loading.h"

namespace infer {

Schedule schedule_for(Graph graph, std::span<const TensorType> inputs, const Fusions& fusions) {
  bind_inputs(graph, inputs);
  refuse_if_any(refused_nodes(graph));
  optimize(graph, fusions);
  return make_schedule(graph);
}

std::shared_ptr<const CompiledPlan> Compiler::compile(
    std::span<const TensorType> inputs, const std::function<void(const Plan&)>& on_new) {
  std::unique_lock lock(mutex_);
  const auto cached = std::ranges::find_if(
      recent_, [&](const auto& plan) { return std::ranges::equal(plan->inputs, inputs); });
  if (cached != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, cached);
    return recent_.front();
  }

  Schedule schedule = schedule_for(graph_, inputs, backend_->fusions());
  auto plan = std::make_shared<CompiledPlan>(CompiledPlan{schedule.inputs, schedule.outputs, {}});
  plan->program = backend_->compile(std::move(schedule));
  recent_.push_front(plan);
  if (recent_.size() > cached_plans) recent_.pop_back();
  lock.unlock();
  on_new(plan->program->plan());
  return plan;
}

}  // namespace infer
