#include "engine/backend/schedule.h"

#include <algorithm>
#include <map>

#include "engine/backend/describe.h"
#include "engine/ops/registry.h"

namespace infer {
namespace {

using Space = Operand::Space;

bool has_nothing_to_do(const Binding& binding) {
  const auto* rearrangement = std::get_if<Rearrangement>(&binding.work);
  return std::holds_alternative<View>(binding.work) ||
         (rearrangement != nullptr && rearrangement->copies.empty()) ||
         std::ranges::all_of(binding.outputs, [](const auto& type) { return type.count() == 0; });
}

class Scheduler {
 public:
  explicit Scheduler(const Graph& graph) : graph_(graph), viewed_(graph.values.size(), no_value) {}

  Schedule run() && {
    std::vector<Binding> bindings;
    for (const Node& node : graph_.nodes) {
      bindings.push_back(bind_node(graph_, node));
      if (std::holds_alternative<View>(bindings.back().work)) {
        viewed_[node.outputs[0]] = storage_of(node.inputs[0]).value;
      }
    }
    const std::vector<std::size_t> outputs_to_copy = give_callers_memory();
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      if (!has_nothing_to_do(bindings[i])) add_task(i, std::move(bindings[i]));
    }
    for (const std::size_t output : outputs_to_copy) add_copy(output);
    return std::move(schedule_);
  }

 private:
  /// The value that owns the memory, and an offset in bytes into it.
  struct Storage {
    ValueId value;
    int64_t offset;
  };

  [[nodiscard]] Storage storage_of(ValueId value) const {
    if (viewed_[value] != no_value) value = viewed_[value];
    int64_t channel = 0;
    while (const auto& home = graph_.values[value].home) {
      channel += home->first_channel;
      value = home->parent;
    }
    return {value, channel * element_size(graph_.type(value).element)};
  }

  /// Places the graph's inputs and outputs in the caller's buffers. Returns the outputs that need a
  /// copy instead, because they are constants, or share memory with an input or another output.
  std::vector<std::size_t> give_callers_memory() {
    for (const ValueId input : graph_.inputs) {
      owners_[input] = {Space::input, schedule_.inputs.size()};
      schedule_.inputs.push_back(graph_.type(input));
    }
    std::vector<std::size_t> left;
    for (const ValueId output : graph_.outputs) {
      const Operand buffer{Space::output, schedule_.outputs.size()};
      if (graph_.constant(output) != nullptr ||
          !owners_.emplace(storage_of(output).value, buffer).second) {
        left.push_back(buffer.index);
      }
      schedule_.outputs.push_back(graph_.type(output));
    }
    return left;
  }

  /// Locates `value` for the next task, and keeps its memory alive until then.
  Operand use(ValueId value) {
    if (value == no_value) return {};
    if (const Tensor* constant = graph_.constant(value)) {
      return {.space = Space::constant, .type = graph_.type(value), .constant = *constant};
    }
    const int64_t now = std::ssize(schedule_.tasks);
    const Storage storage = storage_of(value);
    const auto [owner, is_new] =
        owners_.emplace(storage.value, Operand{Space::arena, schedule_.blocks.size()});
    if (is_new) schedule_.blocks.push_back({graph_.type(storage.value).bytes(), now, now});
    Operand operand = owner->second;
    if (operand.space == Space::arena) schedule_.blocks[operand.index].last = now;
    operand.offset = storage.offset;
    operand.type = graph_.type(value);
    return operand;
  }

  void add_task(std::size_t index, Binding binding) {
    const Node& node = graph_.nodes[index];
    Task task{describe(graph_, node, binding.work), std::move(binding.work),
              std::move(binding.evaluate)};
    task.node = index;
    for (const ValueId input : node.inputs) task.inputs.push_back(use(input));
    for (const ValueId output : node.outputs) task.outputs.push_back(use(output));
    schedule_.tasks.push_back(std::move(task));
  }

  void add_copy(std::size_t output) {
    const ValueId value = graph_.outputs[output];
    const TensorType& type = graph_.type(value);
    const Rearrangement copy{{{{Shape{type.count()}, {Shape{1}, Shape{1}}}}}};
    const Node identity{"Identity", graph_.values[value].name, {value}, {value}};
    schedule_.tasks.push_back({describe(graph_, identity, copy),
                               type.element == DataType::float32 ? Work(copy) : Plain{},
                               bind_node(graph_, identity).evaluate,
                               {use(value)},
                               {{.space = Space::output, .index = output, .type = type}}});
  }

  const Graph& graph_;
  std::vector<ValueId> viewed_;
  std::map<ValueId, Operand> owners_;
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const Graph& graph) { return Scheduler(graph).run(); }

Plan summarize(const Schedule& schedule, const ArenaLayout& layout) {
  Plan plan{.arena_bytes = static_cast<std::size_t>(layout.bytes),
            .peak_live_bytes = static_cast<std::size_t>(layout.peak_live_bytes),
            .longest_chain = schedule.tasks.size()};
  std::map<const std::byte*, std::size_t> constants;
  for (const Task& task : schedule.tasks) {
    plan.steps.push_back(task.summary);
    for (const Operand& input : task.inputs) {
      if (input.constant)
        constants[input.constant->bytes().data()] = input.constant->bytes().size();
    }
  }
  for (const auto& [address, bytes] : constants) plan.weight_bytes += bytes;
  for (const TensorType& output : schedule.outputs) plan.output_shapes.push_back(output.shape);
  return plan;
}

}  // namespace infer
