#include "engine/session/tail.h"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/sizes.h"
#include "engine/backend/describe.h"
#include "engine/backend/stop_check.h"
#include "engine/ops/families.h"
#include "engine/ops/loop.h"
#include "engine/ops/registry.h"
#include "engine/passes/stages.h"
#include "engine/session/device.h"

namespace infer {
namespace {

using Tensors = std::vector<Tensor>;

/// Makes the tensors of one run, and holds those that are alive at once to the arena's limit.
class TailMemory {
 public:
  explicit TailMemory(std::size_t limit) : limit_(limit) {}

  /// The elements are undefined.
  Tensor allocate(const TensorType& type) {
    const auto size = static_cast<std::size_t>(type.bytes());
    check_room(size);
    const auto block = std::make_shared<Allocation>(size, live_);
    return {type.element, type.shape, std::span(block->buffer.data(), size), block};
  }

  void check_room(std::size_t size) const {
    if (*live_ + size > limit_) fail_past_limit("this run", *live_ + size, limit_, "the arena");
  }

 private:
  /// The outputs may be freed after the run, on any thread.
  using Count = std::shared_ptr<std::atomic<std::size_t>>;

  struct Allocation {
    Allocation(std::size_t size, Count count) : buffer(size), live(std::move(count)) {
      *live += size;
    }
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;
    ~Allocation() { *live -= buffer.size(); }

    Buffer buffer;
    Count live;
  };

  std::size_t limit_;
  Count live_ = std::make_shared<std::atomic<std::size_t>>(0);
};

class Interpreter {
 public:
  Interpreter(const CompiledPlan& plan, CpuPlanner& planner, SharedArena& arena)
      : planner_(planner),
        arena_(arena),
        memory_(plan.tail->limits.arena_bytes),
        is_of_pictures_(plan.inputs.is_of_pictures) {}

  /// Each value becomes a constant of `known` as it is computed, and is freed at its last read.
  /// Those in a branch that is not taken stay unknown.
  Tensors run(const Graph& graph, std::span<const Tensor> inputs, Plan* profile) {
    Graph known{graph.values, {}, {}, {}, graph.limits};
    std::vector<int> reads = count_reads(graph);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      // A Loop's body may hold a captured constant already, with its scales.
      if (known.constant(graph.inputs[i]) == nullptr) set(known, graph.inputs[i], inputs[i]);
    }
    for (const Node& node : graph.nodes) {
      StopCheck::now();
      try {
        visit(known, node, profile);
      } catch (const Error& error) {
        const bool is_misfit = error.code() == ErrorCode::bad_model;
        fail(is_misfit ? ErrorCode::bad_input : error.code(), "{}: {}", node.title(), error.what());
      }
      for (const ValueId input : node.inputs) {
        if (input != no_value && --reads[input] == 0) known.values[input].constant.reset();
      }
    }
    return values_of(known, graph.outputs);
  }

  /// Runs a plan's program into new tensors.
  Tensors execute(const CompiledPlan& plan, std::span<const Tensor> inputs, Plan* profile) {
    const Plan& summary = plan.program->plan();
    Tensors outputs = allocate(plan.outputs);
    memory_.check_room(summary.arena_bytes);
    inputs_.clear();
    for (const Tensor& input : inputs) inputs_.push_back(input.bytes().data());
    std::vector<double> seconds(profile != nullptr ? summary.steps.size() : 0);
    plan.program->make_executor_in(arena_)->run({inputs_, outputs_}, seconds);
    for (std::size_t i = 0; i < seconds.size(); ++i)
      profile->steps.emplace_back(summary.steps[i]).seconds = seconds[i];
    return outputs;
  }

 private:
  static void set(Graph& known, ValueId value, Tensor tensor) {
    known.values[value].type = type_of(tensor);
    known.values[value].constant = std::move(tensor);
  }

  static Tensors values_of(const Graph& known, std::span<const ValueId> values) {
    Tensors tensors;
    tensors.reserve(values.size());
    for (const ValueId value : values) tensors.push_back(known.values[value].constant.value());
    return tensors;
  }

  /// Also points `outputs_` at the tensors.
  Tensors allocate(std::span<const TensorType> types) {
    Tensors tensors;
    outputs_.clear();
    for (const TensorType& type : types)
      outputs_.push_back(tensors.emplace_back(memory_.allocate(type)).mutable_bytes().data());
    return tensors;
  }

  void visit(Graph& known, const Node& node, Plan* profile) {
    if (const auto chosen = ops::chosen_input({known, node})) {
      if (*chosen != no_value) known.values[node.outputs[0]] = known.values[*chosen];
      return;
    }
    const auto is_known = [&](ValueId v) { return v == no_value || known.constant(v) != nullptr; };
    if (!std::ranges::all_of(node.inputs, is_known)) return;

    const auto start = profile != nullptr ? StopWhen::Clock::now() : StopWhen::Clock::time_point{};
    const bool is_stage = node.op == "Stage";
    Tensors outputs = is_stage    ? run_stage(node, values_of(known, node.inputs), profile)
                      : node.body ? run_loop(node, values_of(known, node.inputs))
                                  : evaluate(known, node);
    for (std::size_t i = 0; i < node.outputs.size(); ++i)
      set(known, node.outputs[i], std::move(outputs[i]));
    if (profile == nullptr || is_stage) return;
    Plan::Step& step = profile->steps.emplace_back(describe(known, node, Plain{}));
    step.kernel = "plain";
    step.seconds = std::chrono::duration<double>(StopWhen::Clock::now() - start).count();
  }

  Tensors evaluate(const Graph& known, const Node& node) {
    const Binding binding = bind_node(known, node);
    if (std::holds_alternative<View>(binding.work))
      return {reshaped(*known.constant(node.inputs[0]), binding.outputs[0].shape)};
    inputs_.clear();
    for (const ValueId input : node.inputs)
      inputs_.push_back(input != no_value ? known.constant(input)->bytes().data() : nullptr);
    Tensors outputs = allocate(binding.outputs);
    if (std::ranges::any_of(binding.outputs, &TensorType::count))
      binding.evaluate({inputs_, outputs_});
    return outputs;
  }

  Tensors run_stage(const Node& stage, const Tensors& inputs, Plan* profile) {
    Signature signature = Signature::of(inputs, deciding_inputs_of_stage(stage));
    signature.is_of_pictures = is_of_pictures_;
    signature.stage = stage.body;
    return execute(*planner_.plan(signature), inputs, profile);
  }

  Tensors run_loop(const Node& loop, Tensors state) {
    constexpr std::size_t bytes_a_tensor = 256;  // Beside its elements.
    const int64_t count = loop_count(state[0]);
    const std::size_t carried = carried_count(loop);
    std::vector<Tensors> scans(loop.body->outputs.size() - 1 - carried);
    for (int64_t i = 0; i < count && is_true(state[1]); ++i) {
      if (const std::size_t limit = loop.body->limits.loop_iterations; ++iterations_ > limit)
        fail(ErrorCode::limit_exceeded, "the run is past the limit of {} iterations", limit);
      state[0] = make_tensor<int64_t>({i}, {});
      const Tensors results = run(*loop.body, state, nullptr);
      std::copy_n(results.begin(), 1 + carried, state.begin() + 1);
      for (std::size_t j = 0; j < scans.size(); ++j) scans[j].push_back(results[1 + carried + j]);
      memory_.check_room((i + 1) * scans.size() * bytes_a_tensor);
    }
    const auto last = std::span(state).subspan(first_carried, carried);
    Tensors outputs(last.begin(), last.end());
    for (const Tensors& scan : scans) {
      outputs.push_back(scan.empty()
                            ? std::get<Tensor>(loop.attributes.at(empty_scan_name(outputs.size())))
                            : stack(scan, loop.body->limits));
    }
    return outputs;
  }

  Tensor stack(const Tensors& parts, const ModelLimits& limits) {
    const TensorType each = type_of(parts[0]);
    TensorType all = each;
    all.shape.insert(all.shape.begin(), std::ssize(parts));
    check_size(all, limits);
    Tensor stacked = memory_.allocate(all);
    auto next = stacked.mutable_bytes().begin();
    for (const Tensor& part : parts) {
      require(has_type(part, each), "one iteration gives {} and another {}", each.text(),
              type_of(part).text());
      next = std::ranges::copy(part.bytes(), next).out;
    }
    return stacked;
  }

  CpuPlanner& planner_;
  SharedArena& arena_;
  TailMemory memory_;
  bool is_of_pictures_;
  std::size_t iterations_ = 0;  // Of all loops together.
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
};

}  // namespace

std::vector<Tensor> run_tail(const CompiledPlan& plan, std::span<const Tensor> head_outputs,
                             CpuPlanner& planner, SharedArena& arena, Plan* profile) {
  Tensors outputs = Interpreter(plan, planner, arena).run(*plan.tail, head_outputs, profile);
  for (Tensor& output : outputs) output = unshared(std::move(output));
  return outputs;
}

std::vector<TensorType> example_output_types(const CompiledPlan& plan, CpuPlanner& planner) {
  SharedArena arena;
  Interpreter interpreter(plan, planner, arena);
  const Tensors head_outputs = interpreter.execute(plan, tensors_of(plan.inputs.types), nullptr);
  return types_of(interpreter.run(*plan.tail, head_outputs, nullptr));
}

Plan describe(const CompiledPlan& plan) {
  Plan summary = plan.program->plan();
  if (!plan.tail) return summary;
  std::vector<Plan::Stage>& stages = summary.stages;
  if (stages.empty()) stages.push_back({plan.backend->device(), "", summary.steps.size()});
  bool follows_plan = true;
  for (const Node& node : plan.tail->nodes) {
    if (node.op == "Stage") {
      stages.push_back(
          {cpu_device,
           fmt::format("planned for the shapes that reach {}", node.body->nodes.front().title()), 0,
           node.body->nodes.size()});
    } else if (follows_plan) {
      stages.push_back(
          {cpu_device, fmt::format("evaluated node by node, from {}", node.title()), 0, 1});
    } else {
      ++stages.back().nodes;
    }
    follows_plan = node.op == "Stage";
  }
  summary.output_shapes.clear();
  for (const ValueId output : plan.tail->outputs) {
    const std::optional<TensorType>& type = plan.tail->values[output].type;
    summary.output_shapes.push_back(type ? type->shape : Shape{-1});
  }
  return summary;
}

}  // namespace infer
