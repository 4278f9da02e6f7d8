#include "engine/session/runner.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "engine/backend/stop_check.h"
#include "engine/session/tail.h"

namespace infer {
namespace {

bool overlap(const Tensor& a, const Tensor& b) {
  const auto starts_before_end = [](std::span<const std::byte> x, std::span<const std::byte> y) {
    return !x.empty() && std::less{}(x.data(), y.data() + y.size());
  };
  return starts_before_end(a.bytes(), b.bytes()) && starts_before_end(b.bytes(), a.bytes());
}

/// As gpu::fault_from(), but what a stage on the CPU finds wrong with the run is thrown on.
template <typename Body>
std::optional<gpu::Fault> fault_of_gpu(const Body& body) {
  try {
    body();
    return std::nullopt;
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    if (code == ErrorCode::bad_input || code == ErrorCode::cancelled ||
        code == ErrorCode::timed_out)
      throw;
    return gpu::fault_from([] { throw; });
  } catch (const std::exception&) {
    return gpu::fault_from([] { throw; });
  }
}

}  // namespace

Runner::Runner(std::shared_ptr<const Engine> engine, bool takes_pictures)
    : takes_pictures_(takes_pictures),
      engine_(std::move(engine)),
      inputs_(engine_->network().inputs.size()) {}

std::vector<Tensor> Runner::run(std::span<const Tensor> inputs, Plan* profile) {
  prepare(inputs);
  return run_prepared(inputs, profile);
}

void Runner::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  prepare(inputs);
  if (!route_.plan->tail) {
    check_outputs(inputs, outputs, route_.plan->outputs);
    return run_program(inputs, outputs, nullptr);
  }
  const std::vector<Tensor> results = run_prepared(inputs, nullptr);
  check_outputs(inputs, outputs, types_of(results));
  for (std::size_t i = 0; i < results.size(); ++i)
    std::ranges::copy(results[i].bytes(), outputs[i].mutable_bytes().begin());
}

std::vector<Tensor> Runner::run_prepared(std::span<const Tensor> inputs, Plan* profile) {
  if (!route_.plan->tail) {
    std::vector<Tensor> outputs = tensors_of(route_.plan->outputs);
    run_program(inputs, outputs, profile);
    return outputs;
  }
  if (!std::ranges::equal(head_outputs_, route_.plan->outputs, has_type))
    head_outputs_ = tensors_of(route_.plan->outputs);
  run_program(inputs, head_outputs_, profile);
  return run_tail(*route_.plan, head_outputs_, engine_->cpu(), arena_, profile);
}

void Runner::run_program(std::span<const Tensor> inputs, std::span<Tensor> outputs, Plan* profile) {
  StopCheck::now();
  outputs_.resize(outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs_[i] = inputs[i].bytes().data();
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs_[i] = outputs[i].mutable_bytes().data();
  if (route_.is_on_gpu()) {
    const auto fault = fault_of_gpu([&] { execute(profile); });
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
    arena_.trim_to(route_.plan->program->plan().arena_bytes);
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
  if (!executor_) executor_ = program.make_executor_in(arena_);
  std::vector<double> seconds(profile != nullptr ? program.plan().steps.size() : 0);
  executor_->run({inputs_, outputs_}, seconds);
  if (profile != nullptr) *profile = describe(*route_.plan);
  for (std::size_t i = 0; i < seconds.size(); ++i) profile->steps[i].seconds = seconds[i];
}

void Runner::check_outputs(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                           std::span<const TensorType> types) const {
  if (outputs.size() != types.size()) {
    fail(ErrorCode::bad_argument, "the model has {} output(s), not {}", types.size(),
         outputs.size());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = engine_->network().outputs[i].name;
    if (!has_type(outputs[i], types[i])) {
      fail(ErrorCode::bad_argument, "output '{}' must be {}, not {}", name, types[i].text(),
           type_of(outputs[i]).text());
    }
    const auto overlaps = [&](const Tensor& other) { return overlap(outputs[i], other); };
    if (std::ranges::any_of(inputs, overlaps) || std::ranges::any_of(outputs.first(i), overlaps)) {
      fail(ErrorCode::bad_argument, "output '{}' overlaps another tensor of the run", name);
    }
  }
}

}  // namespace infer
