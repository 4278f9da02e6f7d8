#include "engine/session/device_split.h"

#include <algorithm>
#include <map>
#include <set>

namespace infer {
namespace {

/// What the GPU would make of a node.
struct Aptitude {
  bool is_task = false;  ///< A reshape is none, and stays with the node before it.
  bool is_layer = false;
  std::string obstacle{};
};

/// Gives each output a node of its own to write it, if it is an input, a constant or a repeat.
void write_every_output(Graph& graph) {
  std::set<ValueId> unclaimed;
  for (const Node& node : graph.nodes) unclaimed.insert(node.outputs.begin(), node.outputs.end());
  for (ValueId& output : graph.outputs) {
    if (unclaimed.erase(output) > 0) continue;
    const std::string name = graph.values[output].name;
    const ValueId source = std::exchange(output, graph.add_value(name, graph.type(output)));
    graph.nodes.push_back({"Identity", name, {source}, {output}});
  }
}

/// Nodes go as early as they can: at even levels on the GPU, and at odd levels on the CPU.
std::vector<std::size_t> levels_of(const Graph& graph, std::span<const Aptitude> aptitudes) {
  std::vector<std::size_t> of_value(graph.values.size());
  std::vector<std::size_t> of_node;
  for (const Node& node : graph.nodes) {
    const Aptitude& aptitude = aptitudes[of_node.size()];
    std::size_t level = 0;
    for (const ValueId input : node.inputs) {
      if (input != no_value) level = std::max(level, of_value[input]);
    }
    if (!aptitude.obstacle.empty() || graph.type(node.outputs[0]).element != DataType::float32) {
      level |= 1U;
    } else if (aptitude.is_task) {
      level += level % 2;
    }
    for (const ValueId output : node.outputs) of_value[output] = level;
    of_node.push_back(level);
  }
  return of_node;
}

class JoinedProgram final : public Program {
 public:
  /// Where a value that passes between stages lies: in the caller's buffers, or in the executor's.
  struct Place {
    Operand::Space space;
    std::size_t index;
  };

  struct Stage {
    SharedPlan plan;
    std::vector<Place> inputs{};
    std::vector<Place> outputs{};
  };

  JoinedProgram(const Graph& graph, const std::vector<DeviceStage>& parts) {
    std::map<ValueId, Place> places;
    for (std::size_t i = 0; i < graph.inputs.size(); ++i)
      places[graph.inputs[i]] = {Operand::Space::input, i};
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      places[graph.outputs[i]] = {Operand::Space::output, i};
      plan_.output_shapes.push_back(graph.shape(graph.outputs[i]));
    }
    for (const DeviceStage& part : parts) {
      Stage& stage = stages.emplace_back(Stage{part.plan});
      for (const ValueId input : part.part.inputs) stage.inputs.push_back(places.at(input));
      for (const ValueId output : part.part.outputs) {
        const auto [entry, is_new] =
            places.emplace(output, Place{Operand::Space::arena, buffer_sizes.size()});
        if (is_new) buffer_sizes.push_back(graph.type(output).bytes());
        stage.outputs.push_back(entry->second);
      }
      add_to_plan(part);
    }
  }

  [[nodiscard]] const Plan& plan() const override { return plan_; }
  [[nodiscard]] std::unique_ptr<Executor> make_executor() const override;

  std::vector<Stage> stages;
  std::vector<std::size_t> buffer_sizes;

 private:
  void add_to_plan(const DeviceStage& stage) {
    const Plan& part = stage.plan->program->plan();
    plan_.stages.push_back({stage.plan->backend->device(), stage.reason, part.steps.size()});
    plan_.steps.insert(plan_.steps.end(), part.steps.begin(), part.steps.end());
    plan_.arena_bytes += part.arena_bytes;
    plan_.peak_live_bytes += part.peak_live_bytes;
    plan_.weight_bytes += part.weight_bytes;
    plan_.workspace_bytes += part.workspace_bytes;
    plan_.longest_chain += part.longest_chain;
  }

  Plan plan_;
};

class JoinedExecutor final : public Executor {
 public:
  explicit JoinedExecutor(const JoinedProgram& program) : program_(program) {
    for (const std::size_t size : program.buffer_sizes) buffers_.emplace_back(size);
    for (const JoinedProgram::Stage& stage : program.stages) {
      executors_.push_back(stage.plan->program->make_executor_in(arena_));
      inputs_.reserve(stage.inputs.size());
      outputs_.reserve(stage.outputs.size());
    }
  }

  void run(const Operands& callers, std::span<double> step_seconds) override {
    const auto writable = [&](const JoinedProgram::Place& place) -> void* {
      return place.space == Operand::Space::output ? callers.outputs[place.index]
                                                   : buffers_[place.index].data();
    };
    for (std::size_t i = 0; i < executors_.size(); ++i) {
      const JoinedProgram::Stage& stage = program_.stages[i];
      inputs_.clear();
      outputs_.clear();
      for (const JoinedProgram::Place& place : stage.inputs) {
        inputs_.push_back(place.space == Operand::Space::input ? callers.inputs[place.index]
                                                               : writable(place));
      }
      for (const JoinedProgram::Place& place : stage.outputs) outputs_.push_back(writable(place));
      const std::size_t steps = std::min(step_seconds.size(), program_.plan().stages[i].steps);
      executors_[i]->run({inputs_, outputs_}, step_seconds.first(steps));
      step_seconds = step_seconds.subspan(steps);
    }
  }

 private:
  const JoinedProgram& program_;
  SharedArena arena_;
  std::vector<Buffer> buffers_;
  std::vector<std::unique_ptr<Executor>> executors_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
};

std::unique_ptr<Executor> JoinedProgram::make_executor() const {
  return std::make_unique<JoinedExecutor>(*this);
}

}  // namespace

std::vector<DeviceStage> split_by_device(Graph& graph, const Backend& gpu) {
  // Each one waits for two copies between the devices.
  constexpr std::size_t most_gpu_stages = 16;
  const Schedule schedule = make_schedule(graph);
  const auto is_lacking = [&](const Task& task) { return !gpu.obstacle(task).empty(); };
  if (std::ranges::none_of(schedule.tasks, is_lacking)) return {};

  write_every_output(graph);
  std::vector<Aptitude> aptitudes(graph.nodes.size());
  for (const Task& task : schedule.tasks) {
    if (task.node) aptitudes[*task.node] = {true, task.summary.flops > 0, gpu.obstacle(task)};
  }
  std::vector<std::size_t> stage_of = levels_of(graph, aptitudes);

  // A level without a layer is not worth the GPU, and joins its neighbours on the CPU.
  std::map<std::size_t, bool> is_on_gpu;
  for (std::size_t i = 0; i < aptitudes.size(); ++i)
    is_on_gpu[stage_of[i]] |= stage_of[i] % 2 == 0 && aptitudes[i].is_layer;
  const std::size_t gpu_stages =
      std::ranges::count_if(is_on_gpu, [](auto is) { return is.second; });
  if (gpu_stages == 0 || gpu_stages > most_gpu_stages) return {};
  std::vector<DeviceStage> stages;
  std::map<std::size_t, std::size_t> stage_of_level;
  for (const auto& [level, is] : is_on_gpu) {
    if (stages.empty() || stages.back().is_on_gpu != is) stages.push_back({{}, is});
    stage_of_level[level] = stages.size() - 1;
  }
  for (std::size_t i = 0; i < aptitudes.size(); ++i) {
    std::string& reason = stages[stage_of[i] = stage_of_level[stage_of[i]]].reason;
    if (reason.empty()) reason = aptitudes[i].obstacle;
  }

  for (Value& value : graph.values) value.home.reset();
  std::vector<GraphPart> parts = partition(graph, stage_of, stages.size());
  for (std::size_t i = 0; i < stages.size(); ++i) {
    stages[i].part = std::move(parts[i]);
    concatenate_in_place(stages[i].part.graph, gpu.fusions());
  }
  return stages;
}

std::unique_ptr<Program> join_stages(const Graph& graph, const std::vector<DeviceStage>& stages) {
  return std::make_unique<JoinedProgram>(graph, stages);
}

}  // namespace infer
