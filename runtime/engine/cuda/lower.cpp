#include "engine/cuda/lower.h"

#include <algorithm>
#include <map>

#include "engine/cuda/kernels/activate.h"
#include "engine/cuda/launches.h"
#include "engine/cuda/overflow.h"

namespace infer::cuda {
namespace {

using Space = Operand::Space;
using Settle = decltype(Step::settle);

bool runs_depthwise(const Work& work) {
  const auto* convolution = std::get_if<Convolution>(&work);
  return convolution != nullptr && is_depthwise(*convolution);
}

template <typename Kind>
concept LacksKernel = std::same_as<Kind, Plain> || std::same_as<Kind, VolumeConvolution> ||
    std::same_as<Kind, DeformedConvolution> || std::same_as<Kind, GridSampling> ||
    std::same_as<Kind, RegionPooling> || std::same_as<Kind, Recurrence>;

/// What about a task the GPU cannot do, as words that follow its operation. Null if nothing.
const char* what_lacks(const Task& task) {
  if (std::visit([]<typename Kind>(const Kind&) { return LacksKernel<Kind>; }, task.work))
    return "";
  if (std::holds_alternative<Convolution>(task.work) && task.constant(weights_input) == nullptr) {
    return " with weights that are not constant";
  }
  const bool reduces = std::holds_alternative<Convolution>(task.work) ||
                       std::holds_alternative<MatrixProduct>(task.work);
  return reduces && task.inputs[0].type.count() == 0 ? " on an empty input" : nullptr;
}

/// cuDNN fuses ReLU but not ReLU6. If only depthwise convolutions read a result, they can apply the
/// upper bound as they load it, which saves a pass. Returns those bounds, by arena block.
std::map<std::size_t, float> deferred_ceilings(const Schedule& schedule) {
  std::map<std::size_t, float> ceilings;
  for (const Task& task : schedule.tasks) {
    for (std::size_t i = 0; i < task.inputs.size(); ++i) {
      const bool clips = i == 0 && runs_depthwise(task.work);
      if (task.inputs[i].space == Space::arena && !clips) ceilings.erase(task.inputs[i].index);
    }
    const auto* work = std::get_if<Convolution>(&task.work);
    if (work != nullptr && !runs_depthwise(task.work) && task.outputs[0].space == Space::arena &&
        schedule.blocks[task.outputs[0].index].bytes == task.outputs[0].type.bytes() &&
        work->activation.kind == Activation::Kind::clip && work->activation.alpha == 0 &&
        work->activation.beta <= largest_half) {
      ceilings[task.outputs[0].index] = work->activation.beta;
    }
  }
  return ceilings;
}

/// How to upload the weights of a fully connected layer, so that each output has a row of them.
std::optional<Transposition> filter_order(const MatrixProduct& work) {
  if (work.b.row == 1 && work.b.column == work.depth) return Transposition{};
  if (work.b.row == work.columns && work.b.column == 1) return {{work.depth, work.columns}};
  return std::nullopt;
}

Settle own_kernel(const char* name, Launches launches) {
  return [method = Method{name, std::move(launches)}](std::size_t, Workspace&) { return method; };
}

class Lowering {
 public:
  Lowering(const Schedule& schedule, const Arena& arena, const Resources& resources)
      : schedule_(schedule),
        arena_(arena),
        weights_(resources.weights),
        selector_(resources.selector),
        device_(resources.device),
        elements_{gpu_precision(resources.options.precision, schedule.is_for_pictures),
                  arena.alarm()},
        ceilings_(deferred_ceilings(schedule)) {}

  std::vector<Step> run(std::span<const Entrance> entrances) && {
    const std::size_t tasks = schedule_.tasks.size();
    const bool in_halves = elements_.precision == Precision::fp16;
    const auto outputs =
        in_halves ? outputs_to_watch(schedule_, entrances) : std::vector<bool>(tasks);
    const auto inputs = in_halves ? std::vector<std::vector<std::size_t>>(tasks)
                                  : inputs_to_watch(schedule_, entrances);

    const bool watches_entrances = in_halves || std::ranges::any_of(schedule_.tasks, may_hide_nan);
    for (const Entrance& entrance : entrances) add_entrance(entrance, watches_entrances);
    for (std::size_t i = 0; i < tasks; ++i) {
      task_ = &schedule_.tasks[i];
      is_watched_ = outputs[i];
      const Settle settle = std::visit([&](const auto& work) { return lower(work); }, task_->work);
      steps_.push_back({task_->summary, arena_.accesses(*task_), settle, std::exchange(held_, {})});
      for (const std::size_t input : inputs[i]) add_watch(task_->inputs[input]);
    }
    for (std::size_t i = 0; i < schedule_.outputs.size(); ++i) add_outlet(i);
    return std::move(steps_);
  }

 private:
  void add_entrance(const Entrance& entrance, bool is_watched) {
    const Operand input{Space::input, entrance.input};
    const Launches launches =
        intake({elements_.precision, is_watched ? elements_.alarm : nullptr}, entrance,
               arena_.input_offset(entrance.input), arena_.address(input));
    steps_.push_back(
        {entrance.summary, {{arena_.block_of(input), true}}, own_kernel("intake.cuda", launches)});
  }

  void add_watch(const Operand& input) {
    Plan::Step summary = task_->summary;
    summary.shape = input.type.shape;
    steps_.push_back({summary, {arena_.access(*task_, input)}, own_kernel("", watch_of(input))});
  }

  void add_outlet(std::size_t index) {
    const TensorType& type = schedule_.outputs[index];
    const bool is_last = index + 1 == schedule_.outputs.size();
    if (type.count() == 0 && !is_last) return;
    const Operand output{Space::output, index};
    const Launches launches =
        outlet(elements_, type.count(), arena_.address(output), arena_.output_offset(index),
               is_last ? std::optional(arena_.alarm_offset()) : std::nullopt);
    steps_.push_back({{.name = fmt::format("output {}", index),
                       .operation = "Output",
                       .shape = type.shape,
                       .type = "fp32"},
                      {{arena_.block_of(output)}},
                      own_kernel("outlet.cuda", launches)});
  }

  [[nodiscard]] Launches watch_of(const Operand& operand) const {
    return watch(elements_, pixels_of(*task_, operand), arena_.address(operand));
  }

  /// The overflow check, for a method in which a library writes the task's output.
  [[nodiscard]] Launches output_watch() const {
    return is_watched_ ? watch_of(task_->outputs[0]) : Launches{};
  }

  void* hold(std::shared_ptr<const Weight> weight) {
    return held_.emplace_back(std::move(weight))->memory.get();
  }

  void* constant(const Tensor& tensor, Transposition order = {}) {
    return hold(weights_.upload(tensor, order, elements_.precision));
  }

  void* in(std::size_t index = 0) {
    if (const Tensor* tensor = task_->constant(index)) return constant(*tensor);
    return task_->has(index) ? arena_.address(task_->inputs[index]) : nullptr;
  }

  [[nodiscard]] void* out(std::size_t index = 0) const {
    return arena_.address(task_->outputs[index]);
  }

  [[nodiscard]] std::optional<float> ceiling_of(const Operand& operand) const {
    if (operand.space != Space::arena || !ceilings_.contains(operand.index)) return std::nullopt;
    return ceilings_.at(operand.index);
  }

  static Settle lower(const LacksKernel auto& /*work*/) {
    return {};
  }                                                         // check_support() refuses it.
  static Settle lower(const View& /*work*/) { return {}; }  // No schedule has one.
  // fusions() asks for no integers.
  static Settle lower(const Conversion& /*work*/) { return {}; }
  static Settle lower(const Lookup& /*work*/) { return {}; }

  Problem problem_of(const Convolution& work, Transposition order) {
    const auto filter =
        weights_.upload(*task_->constant(weights_input), order, elements_.precision);
    void* bias = task_->has(bias_input)
                     ? in(bias_input)
                     : constant(weights_.zeros(work.groups * work.group_outputs));
    return {.work = work,
            .data = {in(), filter->memory.get(), bias, in(residual_input), out()},
            .elements = elements_,
            .filter = filter,
            .watch = output_watch()};
  }

  [[nodiscard]] Settle by_timing(const Problem& problem) const {
    return [problem, &selector = selector_](std::size_t limit, Workspace& workspace) {
      return selector.choose(problem, limit, workspace);
    };
  }

  Settle lower(const Convolution& work) {
    Problem problem = problem_of(work, {is_depthwise(work) ? work.groups : work.group_inputs,
                                        work.y.kernel * work.x.kernel});
    problem.defers_ceiling = ceiling_of(task_->outputs[0]).has_value();
    problem.input_ceiling = ceiling_of(task_->inputs[0]).value_or(INFINITY);
    return by_timing(problem);
  }

  Settle lower(const MatrixProduct& work) {
    const int64_t biases = task_->has(bias_input) ? task_->inputs[bias_input].type.count() : 0;
    const std::optional<Convolution> layer = as_convolution(work, biases);
    const std::optional<Transposition> order = filter_order(work);
    const bool has_constants = task_->constant(weights_input) != nullptr &&
                               (biases == 0 || task_->constant(bias_input) != nullptr);
    if (has_constants && layer && order && is_pointwise(*layer) && work.a.row >= work.depth) {
      Problem problem = problem_of(*layer, *order);
      problem.is_fully_connected = true;
      return by_timing(problem);
    }

    const Pixels rows{task_->outputs[0].type.count() / work.columns, work.columns, work.columns};
    const Launches tail = assisting("Bias and activation", "epilogue.cuda",
                                    epilogue(elements_, {rows, out(), out(), work.activation,
                                                         in(bias_input), work.bias, work.beta}));
    return [work, tail, watch = tail.empty() ? output_watch() : Launches{}, device = device_,
            precision = elements_.precision,
            data = ProductData{in(0), in(1), out(), work.columns}](std::size_t limit, Workspace&) {
      const ProductPlan plan = plan_product(device, precision, work, data, limit);
      return Method{"cublas", plan.launches + tail, plan.workspace_bytes, watch};
    };
  }

  Settle lower(const Pooling& work) {
    return own_kernel("pool.cuda", pool(elements_, work, in(), out()));
  }

  Settle lower(const Mapping& work) {
    return own_kernel(
        "map.cuda",
        epilogue(elements_, {{1, work.count, work.count}, in(), out(), work.activation}));
  }

  Settle lower(const Arithmetic& work) {
    return own_kernel("combine.cuda", combine(elements_, work, in(0), in(1), out()));
  }

  Settle lower(const Softmax& work) {
    return own_kernel("softmax.cuda", softmax(elements_, work, in(), out()));
  }

  Settle lower(const Reduction& work) {
    return own_kernel("reduce.cuda", reduction(elements_, work, in(), out()));
  }

  Settle lower(const Normalization& work) {
    return own_kernel("normalize.cuda", normalization(elements_, work, in(0), in(1), in(2), out()));
  }

  Settle lower(const LocalResponse& work) {
    return own_kernel("lrn.cuda", local_response(elements_, work, in(), out()));
  }

  Settle lower(const Resampling& work) {
    const auto table = [&](const Resampling::Taps& taps) {
      return hold(weights_.upload(table_of(taps), {}, Precision::fp32));
    };
    return own_kernel("resize.cuda",
                      resampling(elements_, work, table(work.y), table(work.x), in(), out()));
  }

  // Bytes were widened at their entrance.
  Settle lower(const Widening& work) { return lower(Mapping{{}, work.count}); }

  Settle lower(const Rearrangement& work) {
    // An input that no copy reads may hold integers, so its entry stays null.
    std::vector<void*> inputs(task_->inputs.size());
    std::vector<void*> outputs(task_->outputs.size());
    for (const Rearrangement::Copy& part : work.copies) {
      inputs[part.input] = in(part.input);
      outputs[part.output] = out(part.output);
    }
    const Elements elements{elements_.precision, is_watched_ ? elements_.alarm : nullptr};
    Launches launches;
    if (work.fill) {
      const Rearrangement::Copy all_over{{Shape{work.fill_count}, {Shape{0}, Shape{1}}}};
      launches =
          copy(elements, {&all_over, 1}, std::array{constant(*work.fill)}, std::array{out()});
    }
    return own_kernel("copy.cuda", launches + copy(elements, work.copies, inputs, outputs));
  }

  const Schedule& schedule_;
  const Arena& arena_;
  Weights& weights_;
  Selector& selector_;
  const Device* device_;
  Elements elements_;
  std::map<std::size_t, float> ceilings_;
  const Task* task_ = nullptr;
  bool is_watched_ = false;
  std::vector<std::shared_ptr<const Weight>> held_;  // For the task in hand.
  std::vector<Step> steps_;
};

}  // namespace

Fusions fusions() {
  return {.activation =
              [](const Work& work, const Activation& activation) {
                return !runs_depthwise(work) || is_light(activation.kind);
              },
          .channel_slices = [](const Work& /*work*/) { return true; }};
}

std::string obstacle(const Task& task) {
  const char* detail = what_lacks(task);
  if (detail == nullptr) return {};
  return fmt::format("the GPU has no kernel for {}{} (node '{}')", task.summary.operation, detail,
                     task.summary.name);
}

void check_support(const Schedule& schedule) {
  for (const Task& task : schedule.tasks) {
    if (const std::string reason = obstacle(task); !reason.empty())
      fault(Fault::Kind::lasting, "{}", reason);
  }
}

std::vector<Step> lower(const Schedule& schedule, std::span<const Entrance> entrances,
                        const Arena& arena, const Resources& resources) {
  return Lowering(schedule, arena, resources).run(entrances);
}

}  // namespace infer::cuda
