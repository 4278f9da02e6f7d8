#include "engine/session/compiler.h"

#include <unordered_set>

#include "base/sizes.h"
#include "engine/passes/stages.h"
#include "engine/session/loading.h"

namespace infer {
namespace {

/// The memory of the constants in `made` that `source` does not have.
std::size_t new_constant_bytes(const Graph& made, const Graph& source) {
  std::unordered_set<const std::byte*> known;
  for (const Value& value : source.values) {
    if (value.constant) known.insert(value.constant->bytes().data());
  }
  std::size_t bytes = 0;
  for (const Value& value : made.values) {
    if (value.constant && known.insert(value.constant->bytes().data()).second)
      bytes += value.constant->bytes().size();
  }
  return bytes;
}

void check_arena(std::size_t bytes, const Signature& inputs, const ModelLimits& limits) {
  if (bytes > limits.arena_bytes)
    fail_past_limit("a run on " + types_text(inputs.types), bytes, limits.arena_bytes, "the arena");
}

}  // namespace

BoundGraph bind_graph(const Graph& graph, const Signature& inputs) {
  for (const TensorType& input : inputs.types)
    about("an input", [&] { check_size(input, graph.limits); });
  Graph head = inputs.pin(graph);
  bind_inputs(head, inputs.types);
  refuse_if_any(refused_nodes(head));
  std::shared_ptr<const Graph> tail = cut_tail(head);
  return {std::move(head), std::move(tail)};
}

CompiledPlan lower_graph(const Graph& graph, const std::shared_ptr<Backend>& backend,
                         const Signature& inputs) {
  Schedule schedule = make_schedule(graph);
  schedule.is_for_pictures = inputs.is_of_pictures;
  CompiledPlan plan{backend, inputs, schedule.outputs};
  plan.program = backend->compile(std::move(schedule));
  plan.own_bytes = plan.program->own_bytes();
  check_arena(plan.program->plan().arena_bytes, inputs, graph.limits);
  return plan;
}

SharedPlan compile(const Graph& graph, const std::shared_ptr<Backend>& backend,
                   const Signature& inputs) {
  auto [head, tail] = bind_graph(graph, inputs);
  optimize(head, backend->fusions());
  CompiledPlan plan = lower_graph(head, backend, inputs);
  plan.own_bytes += new_constant_bytes(head, graph);
  if (tail) {
    constexpr std::size_t bytes_a_node = 1024;
    plan.own_bytes += new_constant_bytes(*tail, graph) + tail->nodes.size() * bytes_a_node;
    std::size_t bytes = plan.program->plan().arena_bytes;
    for (const TensorType& output : plan.outputs) bytes += output.bytes();
    check_arena(bytes, inputs, graph.limits);
    plan.tail = std::move(tail);
  }
  return std::make_shared<const CompiledPlan>(std::move(plan));
}

}  // namespace infer
