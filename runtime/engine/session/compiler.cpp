#include "engine/session/compiler.h"

#include "base/sizes.h"
#include "engine/session/loading.h"

namespace infer {

Schedule schedule_for(Graph graph, std::span<const TensorType> inputs, const Fusions& fusions) {
  for (const TensorType& input : inputs)
    about("an input", [&] { check_size(input, graph.limits); });
  bind_inputs(graph, inputs);
  refuse_if_any(refused_nodes(graph));
  optimize(graph, fusions);
  return make_schedule(graph);
}

SharedPlan compile(const Graph& graph, const std::shared_ptr<Backend>& backend,
                   const Signature& inputs) {
  Schedule schedule = schedule_for(inputs.pin(graph), inputs.types, backend->fusions());
  schedule.is_for_pictures = inputs.is_of_pictures;
  auto plan = std::make_shared<CompiledPlan>(CompiledPlan{backend, inputs, schedule.outputs});
  plan->program = backend->compile(std::move(schedule));
  if (const std::size_t bytes = plan->program->plan().arena_bytes;
      bytes > graph.limits.arena_bytes) {
    fail_past_limit("a run on " + types_text(inputs.types), bytes, graph.limits.arena_bytes,
                    "the arena");
  }
  return plan;
}

}  // namespace infer
