#include "engine/compiler.h"

#include "engine/loading.h"

namespace infer {

Schedule schedule_for(Graph graph, std::span<const TensorType> inputs, const Fusions& fusions) {
  bind_inputs(graph, inputs);
  refuse_if_any(refused_nodes(graph));
  optimize(graph, fusions);
  return make_schedule(graph);
}

SharedPlan compile(const Graph& graph, const std::shared_ptr<Backend>& backend,
                   std::span<const TensorType> inputs) {
  Schedule schedule = schedule_for(graph, inputs, backend->fusions());
  auto plan =
      std::make_shared<CompiledPlan>(CompiledPlan{backend, schedule.inputs, schedule.outputs});
  plan->program = backend->compile(std::move(schedule));
  return plan;
}

}  // namespace infer
