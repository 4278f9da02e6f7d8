#include "cuda/lower.h"

#include <algorithm>
#include <limits>
#include <map>

#include "cuda/kernels/activate.h"
#include "cuda/launches.h"
#include "cuda/overflow.h"

namespace infer::cuda {
namespace {

using Space = Operand::Space;
using Settle = decltype(Step::settle);

constexpr float infinity = std::numeric_limits<float>::infinity();

bool runs_depthwise(const Work& work) {
  const auto* convolution = std::get_if<Convolution>(&work);
  return convolution != nullptr && is_depthwise(*convolution);
}

/// What about a task the GPU cannot do, as words that follow its operation. Null if nothing.
const char* obstacle(const Task& task) {
  if (std::holds_alternative<Plain>(task.work)) return "";
  if (std::holds_alternative<Convolution>(task.work) && task.constant(weights_input) == nullptr) {
    return " with weights that are not constant";
  }
  const bool reduces = std::holds_alternative<Convolution>(task.work) ||
                       std::holds_alternative<MatrixProduct>(task.work);
  return reduces && task.inputs[0].type.count() == 0 ? " on an empty input" : nullptr;
}

/// cuDNN fuses ReLU but not ReLU6. Where only depthwise convolutions read the result, they can clip
/// it as they load it, which saves a pass over it. Returns those ceilings, by arena block.
std::map<std::size_t, float> deferred_ceilings(const Schedule& schedule) {
  std::map<std::size_t, float> ceilings;
  for (const Task& task : schedule.tasks) {
    for (std::size_t i = 0; i < task.inputs.size(); ++i) {
      const bool clips = i == 0 && runs_depthwise(task.work);
      if (task.inputs[i].space == Space::arena && !clips) ceilings.erase(task.inputs[i].index);
    }
    const auto* work = std::get_if<Convolution>(&task.work);
    if (work != nullptr && !runs_depthwise(task.work) && task.outputs[0].space == Space::arena &&
        work->activation.kind == Activation::Kind::clip && work->activation.alpha == 0 &&
        work->activation.beta <= largest_half) {
      ceilings[task.outputs[0].index] = work->activation.beta;
    }
  }
  return ceilings;
}

/// Whether a library may apply a ReLU, which may turn a NaN into 0.
bool may_hide_nan(const Task& task) {
  const auto* work = std::get_if<Convolution>(&task.work);
  return work != nullptr && !is_depthwise(*work) && work->activation.kind == Activation::Kind::clip;
}

Settle own_kernel(const char* name, Enqueue enqueue) {
  return [method = Method{name, std::move(enqueue)}](std::size_t, Workspace&) { return method; };
}

class Lowering {
 public:
  Lowering(const Schedule& schedule, const Arena& arena, const Resources& resources)
      : schedule_(schedule),
        arena_(arena),
        weights_(resources.weights),
        selector_(resources.selector),
        can_read_weights_(resources.device != nullptr),
        elements_{resources.options.precision},
        product_space_(ProductSpace::advised(resources.architecture, arena.product_reserve())),
        ceilings_(deferred_ceilings(schedule)) {}

  Lowered run(std::span<const Entrance> entrances) && {
    const bool in_halves = elements_.precision == Precision::fp16;
    const auto brings_floats = [](const Entrance& each) {
      return each.type.element == DataType::float32;
    };
    lowered_.has_alarm = in_halves || (std::ranges::any_of(entrances, brings_floats) &&
                                       std::ranges::any_of(schedule_.tasks, may_hide_nan));
    if (lowered_.has_alarm) elements_.alarm = arena_.alarm();
    const std::vector<bool> watched = in_halves && can_read_weights_
                                          ? outputs_to_watch(schedule_, entrances)
                                          : std::vector<bool>(schedule_.tasks.size());

    for (const Entrance& entrance : entrances) add_entrance(entrance);
    for (std::size_t i = 0; i < schedule_.tasks.size(); ++i) {
      task_ = &schedule_.tasks[i];
      is_watched_ = watched[i];
      lowered_.steps.push_back(
          {task_->summary, std::visit([&](const auto& work) { return lower(work); }, task_->work)});
      if (is_watched_ && !std::holds_alternative<Rearrangement>(task_->work)) add_watch();
    }
    for (std::size_t i = 0; in_halves && i < schedule_.outputs.size(); ++i) add_outlet(i);
    return std::move(lowered_);
  }

 private:
  void add_entrance(const Entrance& entrance) {
    const Enqueue enqueue = intake(elements_, entrance, arena_.inbox_offset(entrance.input),
                                   arena_.address({Space::input, entrance.input}));
    lowered_.steps.push_back({entrance.summary, own_kernel("intake.cuda", enqueue)});
  }

  void add_watch() {
    const Enqueue enqueue = watch_halves(elements_.alarm, task_->outputs[0].type.count(), out());
    lowered_.steps.push_back({{.name = task_->summary.name,
                               .operation = "Overflow check",
                               .shape = task_->summary.shape},
                              own_kernel("watch.cuda", enqueue)});
  }

  void add_outlet(std::size_t output) {
    const TensorType& type = schedule_.outputs[output];
    if (type.count() == 0) return;
    const Enqueue enqueue = to_floats(type.count(), arena_.address({Space::output, output}),
                                      arena_.departure(output).data());
    lowered_.steps.push_back(
        {{.name = fmt::format("output {}", output), .operation = "Cast", .shape = type.shape},
         own_kernel("convert.cuda", enqueue)});
  }

  void* hold(std::shared_ptr<const Weight> weight) {
    return lowered_.weights.emplace_back(std::move(weight))->memory.get();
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

  static Settle lower(const Plain& /*work*/) { return {}; }  // check_support() refuses it.
  static Settle lower(const View& /*work*/) { return {}; }   // No schedule has one.
  // fusions() asks for no integers.
  static Settle lower(const Conversion& /*work*/) { return {}; }
  static Settle lower(const Lookup& /*work*/) { return {}; }

  Settle lower(Convolution work) {
    const bool own = is_depthwise(work);
    const int64_t channels = work.groups * work.group_outputs;
    const Transposition order{own ? channels : work.group_inputs, work.y.kernel * work.x.kernel};
    const ConvolutionData data{
        .input = in(),
        .filter = constant(*task_->constant(weights_input), order),
        .bias = task_->has(bias_input) ? in(bias_input) : constant({DataType::float32, {channels}}),
        .residual = in(residual_input),
        .output = out()};
    if (own) {
      const float ceiling = ceiling_of(task_->inputs[0]).value_or(infinity);
      return own_kernel("depthwise.cuda", depthwise(elements_, work, data, ceiling));
    }
    if (ceiling_of(task_->outputs[0])) work.activation.beta = infinity;
    const Problem problem{work, data, elements_, product_space_};
    return [problem, &selector = selector_](std::size_t limit, Workspace& workspace) {
      return selector.choose(problem, limit, workspace);
    };
  }

  Settle lower(const MatrixProduct& work) {
    const Enqueue rest =
        epilogue(elements_, {task_->outputs[0].type.count(), out(), out(), work.activation, nullptr,
                             in(bias_input), work.columns, work.bias, work.beta});
    return [work, rest, precision = elements_.precision, advised = product_space_, a = in(0),
            b = in(1), output = out()](std::size_t limit, Workspace& /*workspace*/) {
      const ProductSpace space = advised.within(limit);
      return Method{"cublas", in_sequence({multiply(precision, work, a, b, output, space), rest}),
                    space.workspace_bytes};
    };
  }

  Settle lower(const Pooling& work) {
    return own_kernel("pool.cuda", pool(elements_, work, in(), out()));
  }

  Settle lower(const Mapping& work) {
    return own_kernel("map.cuda", epilogue(elements_, {work.count, in(), out(), work.activation}));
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
    std::vector<void*> inputs(task_->inputs.size());  // Those that no copy reads may be integers.
    std::vector<void*> outputs(task_->outputs.size());
    for (const Rearrangement::Copy& part : work.copies) {
      inputs[part.input] = in(part.input);
      outputs[part.output] = out(part.output);
    }
    const Elements elements{elements_.precision, is_watched_ ? elements_.alarm : nullptr};
    std::vector<Enqueue> launches;
    if (work.fill) {
      const Rearrangement::Copy all_over{{Shape{work.fill_count}, {Shape{0}, Shape{1}}}};
      launches.push_back(
          copy(elements, {&all_over, 1}, std::array{constant(*work.fill)}, std::array{out()}));
    }
    launches.push_back(copy(elements, work.copies, inputs, outputs));
    return own_kernel("copy.cuda", in_sequence(std::move(launches)));
  }

  const Schedule& schedule_;
  const Arena& arena_;
  Weights& weights_;
  Selector& selector_;
  bool can_read_weights_;  // See Weights.
  Elements elements_;
  ProductSpace product_space_;
  std::map<std::size_t, float> ceilings_;
  const Task* task_ = nullptr;
  bool is_watched_ = false;
  Lowered lowered_;
};

}  // namespace

// On a slice of channels, cuDNN's fast engines ask for a workspace the size of the tensor. So only
// our own kernels write straight into a concatenation.
Fusions fusions() {
  return {.activation =
              [](const Work& work, const Activation& activation) {
                return !runs_depthwise(work) || is_light(activation.kind);
              },
          .channel_slices =
              [](const Work& work) {
                return runs_depthwise(work) || std::holds_alternative<Pooling>(work);
              }};
}

void check_support(const Schedule& schedule) {
  for (const Task& task : schedule.tasks) {
    if (const char* detail = obstacle(task)) {
      fault(Fault::Kind::lasting, "the GPU has no kernel for {}{} (node '{}')",
            task.summary.operation, detail, task.summary.name);
    }
  }
}

Lowered lower(const Schedule& schedule, std::span<const Entrance> entrances, const Arena& arena,
              const Resources& resources) {
  return Lowering(schedule, arena, resources).run(entrances);
}

}  // namespace infer::cuda
