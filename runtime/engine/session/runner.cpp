#include "engine/session/runner.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace infer {
namespace {

bool overlap(const Tensor& a, const Tensor& b) {
  const auto starts_before_end = [](std::span<const std::byte> x, std::span<const std::byte> y) {
    return !x.empty() && std::less{}(x.data(), y.data() + y.size());
  };
  return starts_before_end(a.bytes(), b.bytes()) && starts_before_end(b.bytes(), a.bytes());
}

}  // namespace

Runner::Runner(std::shared_ptr<const Engine> engine, bool takes_pictures)
    : takes_pictures_(takes_pictures),
      engine_(std::move(engine)),
      inputs_(engine_->network().inputs.size()),
      outputs_(engine_->network().outputs.size()) {}

std::vector<Tensor> Runner::allocate_outputs(std::span<const Tensor> inputs) {
  prepare(inputs);
  std::vector<Tensor> outputs;
  for (const TensorType& type : route_.plan->outputs)
    outputs.emplace_back(type.element, type.shape);
  return outputs;
}

void Runner::run(std::span<const Tensor> inputs, std::span<Tensor> outputs, Plan* profile) {
  prepare(inputs);
  check_outputs(inputs, outputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs_[i] = inputs[i].bytes().data();
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs_[i] = outputs[i].mutable_bytes().data();
  if (route_.is_on_gpu()) {
    const auto fault = gpu::fault_from([&] { execute(profile); });
    if (!fault) return;
    executor_.reset();
    route_ = engine_->dispatcher().fall_back(std::exchange(route_, {}), *fault);
  }
  execute(profile);
}

Placement Runner::placement() const {
  return route_.plan ? route_.placement : engine_->dispatcher().placement();
}

/// Finds the route for these inputs, unless it is the present one.
void Runner::prepare(std::span<const Tensor> inputs) {
  if (!route_.plan || !route_.plan->inputs.fits(inputs)) {
    take({});  // First, so that the old plan's memory can make room for the new one's.
    take(engine_->route_tensors(inputs, levels_, takes_pictures_));
  } else if (Backoff::Clock::now() >= route_.expiry) {
    take(engine_->dispatcher().renew(route_));
  }
}

void Runner::take(Route route) {
  if (route.plan != route_.plan) executor_.reset();
  route_ = std::move(route);
}

void Runner::execute(Plan* profile) {
  const Program& program = *route_.plan->program;
  if (!executor_) executor_ = program.make_executor();
  std::vector<double> seconds(profile != nullptr ? program.plan().steps.size() : 0);
  executor_->run({inputs_, outputs_}, seconds);
  if (profile != nullptr) *profile = program.plan();
  for (std::size_t i = 0; i < seconds.size(); ++i) profile->steps[i].seconds = seconds[i];
}

void Runner::check_outputs(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
  if (outputs.size() != outputs_.size()) {
    fail(ErrorCode::bad_argument, "the model has {} output(s), not {}", outputs_.size(),
         outputs.size());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = engine_->network().outputs[i].name;
    if (!has_type(outputs[i], route_.plan->outputs[i])) {
      fail(ErrorCode::bad_argument, "output '{}' must be {}, not {}", name,
           route_.plan->outputs[i].text(), type_of(outputs[i]).text());
    }
    const auto overlaps = [&](const Tensor& other) { return overlap(outputs[i], other); };
    if (std::ranges::any_of(inputs, overlaps) || std::ranges::any_of(outputs.first(i), overlaps)) {
      fail(ErrorCode::bad_argument, "output '{}' overlaps another tensor of the run", name);
    }
  }
}

}  // namespace infer
