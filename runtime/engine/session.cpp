#include "infer/session.h"

#include <algorithm>
#include <functional>

#include "engine/engine.h"

namespace infer {
namespace {

bool has_type(const Tensor& tensor, const TensorType& type) {
  return tensor.type() == type.element && tensor.shape() == type.shape;
}

bool overlap(const Tensor& a, const Tensor& b) {
  const auto starts_before_end = [](std::span<const std::byte> x, std::span<const std::byte> y) {
    return !x.empty() && std::less{}(x.data(), y.data() + y.size());
  };
  return starts_before_end(a.bytes(), b.bytes()) && starts_before_end(b.bytes(), a.bytes());
}

}  // namespace

class Session::State {
 public:
  explicit State(std::shared_ptr<const Engine> engine)
      : engine_(std::move(engine)),
        inputs_(engine_->network().inputs.size()),
        outputs_(engine_->network().outputs.size()) {}

  /// Switches to the plan for these inputs, unless it is the present one.
  const CompiledPlan& prepare(std::span<const Tensor> inputs) {
    if (executor_ && std::ranges::equal(inputs, plan_->inputs, has_type)) return *plan_;
    std::vector<TensorType> types;
    for (const Tensor& input : inputs) types.push_back(type_of(input));
    auto plan = engine_->plan_for(types);
    executor_.reset();  // First, so that two arenas never coexist.
    plan_ = std::move(plan);
    executor_ = plan_->program->make_executor();
    return *plan_;
  }

  std::vector<Tensor> allocate_outputs(std::span<const Tensor> inputs) {
    std::vector<Tensor> outputs;
    for (const TensorType& type : prepare(inputs).outputs) {
      outputs.emplace_back(type.element, type.shape);
    }
    return outputs;
  }

  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
           std::span<double> step_seconds = {}) {
    prepare(inputs);
    check_outputs(inputs, outputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs_[i] = inputs[i].bytes().data();
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs_[i] = outputs[i].mutable_bytes().data();
    executor_->run({inputs_, outputs_}, step_seconds);
  }

 private:
  void check_outputs(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
    if (outputs.size() != outputs_.size()) {
      fail(ErrorCode::bad_argument, "the model has {} output(s), not {}", outputs_.size(),
           outputs.size());
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::string& name = engine_->network().outputs[i].name;
      if (!has_type(outputs[i], plan_->outputs[i])) {
        fail(ErrorCode::bad_argument, "output '{}' must be {}, not {}", name,
             plan_->outputs[i].text(), type_of(outputs[i]).text());
      }
      const auto overlaps = [&](const Tensor& other) { return overlap(outputs[i], other); };
      if (std::ranges::any_of(inputs, overlaps) ||
          std::ranges::any_of(outputs.first(i), overlaps)) {
        fail(ErrorCode::bad_argument, "output '{}' overlaps another tensor of the run", name);
      }
    }
  }

  // Each of these three must outlive the next.
  std::shared_ptr<const Engine> engine_;
  std::shared_ptr<const CompiledPlan> plan_;
  std::unique_ptr<Executor> executor_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
};

Session::Session(const Model& model)
    : state_(guarded([&] { return std::make_unique<State>(Engine::of(model)); })) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::run(std::span<const Tensor> inputs) {
  return guarded([&] {
    std::vector<Tensor> outputs = state_->allocate_outputs(inputs);
    state_->run(inputs, outputs);
    return outputs;
  });
}

void Session::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  guarded([&] { state_->run(inputs, outputs); });
}

Plan Session::profile(std::span<const Tensor> inputs) {
  return guarded([&] {
    Plan plan = state_->prepare(inputs).program->plan();
    std::vector<Tensor> outputs = state_->allocate_outputs(inputs);
    std::vector<double> seconds(plan.steps.size());
    state_->run(inputs, outputs, seconds);
    for (std::size_t i = 0; i < seconds.size(); ++i) plan.steps[i].seconds = seconds[i];
    return plan;
  });
}

}  // namespace infer
