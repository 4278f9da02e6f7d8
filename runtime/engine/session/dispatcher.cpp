#include "engine/session/dispatcher.h"

#include "base/log.h"
#include "engine/gpu/libraries.h"

namespace infer {
namespace {

using gpu::Fault;
using Clock = Backoff::Clock;

}  // namespace

Dispatcher::Dispatcher(CpuPlanner& cpu)
    : cpu_(cpu),
      options_(cpu.options()),
      choice_(DeviceChoice::parse(options_.device)),
      cache_(options_) {
  Placement& first = published_.placement;
  if (choice_.gpu && !options_.wait_for_gpu && SharedLibrary::is_installed(gpu::driver_library)) {
    waits_ = false;
    first = {choice_.cpu ? cpu_device : options_.device, not_yet};
    if (choice_.cpu) device_backoff_.record({Fault::Kind::passing, not_yet}, Clock::now());
  } else if (choice_.gpu) {
    awaiting_first_plan_ = gpu_backend();
    if (awaiting_first_plan_) first = {awaiting_first_plan_->device()};
    if (!awaiting_first_plan_ && !choice_.cpu) refuse(device_backoff_);
  } else {
    first = {cpu_device};
  }
  may_use_gpu_ = choice_.gpu && device_backoff_.retry_at() != Clock::time_point::max();
}

Route Dispatcher::route(const Signature& inputs) {
  if (!choice_.gpu) return {cpu_.plan(inputs), placement()};
  if (const auto kept = kept_route(inputs)) return *kept;
  if (!waits_ && choice_.cpu) return route_at_once(cpu_.plan(inputs), false);
  const std::scoped_lock lock(gpu_mutex_);
  return choose(inputs);
}

Route Dispatcher::renew(const Route& expired) {
  if (const auto kept = kept_route(expired.plan->inputs)) return *kept;
  if (!waits_) return route_at_once(expired.plan, true);
  const std::unique_lock lock(gpu_mutex_, std::try_to_lock);
  return lock ? choose(expired.plan->inputs) : expired;
}

Route Dispatcher::fall_back(const Route& failed, const Fault& fault) {
  const std::scoped_lock lock(gpu_mutex_);
  GpuEntry& entry = entry_for(failed.plan->inputs);
  if (fault.kind() == Fault::Kind::input) {
    if (!choice_.cpu) {
      fail(ErrorCode::device_unavailable, "{} is unavailable for this input: {}", options_.device,
           fault.what());
    }
    if (!std::exchange(entry.has_refused_an_input, true)) {
      log(options_, LogLevel::notice,
          fmt::format("running some inputs on the CPU: {}", fault.what()));
    }
    return {cpu_.plan(failed.plan->inputs), {cpu_device, fault.what()}, Clock::now()};
  }
  entry.plan.reset();
  publish();
  // Sessions that shared the plan fail together, and that is one failure.
  if (!obstacle(entry).holds_at(Clock::now()) || !fault.may_pass()) record(entry.backoff, fault);
  return detour(failed.plan->inputs, obstacle(entry));
}

std::vector<TensorType> Dispatcher::output_types(const Signature& inputs) {
  const SharedPlan plan = waits_ ? route(inputs).plan : cpu_.plan(inputs);
  return plan->tail ? std::vector<TensorType>{} : plan->outputs;
}

Placement Dispatcher::placement() const {
  const std::scoped_lock lock(published_mutex_);
  return published_.placement;
}

Dispatcher::GpuEntry& Dispatcher::entry_for(const Signature& inputs) {
  if (kept_) {
    const auto kept = std::ranges::find(*kept_, inputs, &Entries::value_type::inputs);
    if (kept != kept_->end()) return kept->value;
  }
  // Tuning makes a plan for the GPU dear, so a few stay however large they are.
  constexpr std::size_t least_plans = 8;
  constexpr std::size_t most_bytes = std::size_t{512} << 20U;
  GpuEntry& entry = gpu_plans_[inputs];
  gpu_plans_.trim(most_bytes, least_plans, [](const GpuEntry& each) -> std::size_t {
    constexpr std::size_t captured_graph = std::size_t{4} << 20U;
    return each.plan ? each.plan->own_bytes + captured_graph : 0;
  });
  return entry;
}

/// Plans for the GPU, unless there is a plan or it is too soon after a failure.
void Dispatcher::try_gpu(const Signature& inputs) {
  GpuEntry& entry = entry_for(inputs);
  if (entry.plan || obstacle(entry).holds_at(Clock::now())) return;
  const SharedPlan on_cpu = cpu_.plan(inputs);  // What this throws is not the GPU's fault.
  const std::shared_ptr<Backend> backend = gpu_backend();
  awaiting_first_plan_.reset();
  if (!backend) return;

  const auto fault = gpu::fault_from([&] { entry.plan = gpu_plan(backend, *on_cpu); });
  const bool moves_model = !kept_ || (!kept_->empty() && inputs == kept_->front().inputs);
  if (!fault) {
    if (!kept_) announce({backend->device()}, LogLevel::notice);
  } else if (moves_model || fault->kind() == Fault::Kind::fatal) {
    record(entry.backoff, *fault);
  } else {
    if (entry.backoff.reason().empty()) {
      log(options_, LogLevel::notice,
          fmt::format("the GPU does not take {}: {}", types_text(inputs.types), fault->what()));
    }
    entry.backoff.record(*fault, Clock::now());
  }
}

Route Dispatcher::choose(const Signature& inputs) {
  try_gpu(inputs);
  const GpuEntry& entry = entry_for(inputs);
  if (entry.plan) return {entry.plan, {entry.plan->backend->device()}};
  return detour(inputs, obstacle(entry));
}

Route Dispatcher::detour(const Signature& inputs, const Backoff& backoff) {
  if (gpu_.expired()) gpu_planner_.release();
  if (!choice_.cpu) refuse(backoff);
  return {cpu_.plan(inputs), {cpu_device, backoff.reason()}, backoff.retry_at()};
}

void Dispatcher::refuse(const Backoff& backoff) const {
  fail(ErrorCode::device_unavailable, "{} is unavailable: {}", options_.device, backoff.reason());
}

/// Opens the GPU if necessary. On failure, records a back-off and returns null.
std::shared_ptr<Backend> Dispatcher::gpu_backend() {
  std::shared_ptr<Backend> backend = gpu_.lock();
  if (backend) return backend;
  if (const auto fault = gpu::fault_from([&] { gpu_ = backend = open_gpu(options_, cache_); })) {
    record(device_backoff_, *fault);
  }
  return backend;
}

SharedPlan Dispatcher::gpu_plan(const std::shared_ptr<Backend>& backend,
                                const CompiledPlan& on_cpu) {
  try {
    return gpu_planner_.plan(backend, on_cpu);
  } catch (const Fault& fault) {
    if (fault.kind() != Fault::Kind::out_of_memory || !drop_idle_gpu_plans()) throw;
    return gpu_planner_.plan(backend, on_cpu);
  }
}

/// Returns whether there were any that no session uses.
bool Dispatcher::drop_idle_gpu_plans() {
  bool dropped = false;
  for (auto& [inputs, entry] : gpu_plans_) {
    if (entry.plan.use_count() != 1) continue;
    entry.plan.reset();
    dropped = true;
  }
  return dropped;
}

void Dispatcher::record(Backoff& backoff, const Fault& fault) {
  if (fault.kind() == Fault::Kind::fatal) {
    for (auto& [inputs, entry] : gpu_plans_) entry.plan.reset();
    if (kept_) {
      for (auto& [inputs, entry] : *kept_) entry.plan.reset();
    }
    publish();
    const auto reason = fmt::format("{}; the GPU is lost until the process restarts", fault.what());
    return record(device_backoff_, {Fault::Kind::lasting, reason});
  }
  backoff.record(fault, Clock::now());
  announce({choice_.cpu ? cpu_device : placement().device, backoff.reason()},
           fault.kind() == Fault::Kind::absent ? LogLevel::debug : LogLevel::notice);
  if (kept_) wake();
}

/// Returns the device's back-off or the plan's own, whichever lasts longer.
const Backoff& Dispatcher::obstacle(const GpuEntry& entry) const {
  return entry.backoff.retry_at() > device_backoff_.retry_at() ? entry.backoff : device_backoff_;
}

/// Only a change of device is worth a notice, so retries that fail again say nothing.
void Dispatcher::announce(const Placement& placement, LogLevel level) {
  std::unique_lock lock(published_mutex_);
  const Placement before = std::exchange(published_.placement, placement);
  lock.unlock();
  const bool has_moved = before.device != placement.device;
  if (options_.on_placement && (has_moved || before.reason != placement.reason)) {
    options_.on_placement(placement, !placement.reason.empty() && level == LogLevel::notice);
  }
  const bool is_first = before.reason == not_yet || before.reason == starting;
  if (!choice_.cpu || !(has_moved || is_first)) return;
  if (!placement.reason.empty()) {
    log(options_, level, fmt::format("running on the CPU: {}", placement.reason));
  } else if (is_first) {
    log(options_, LogLevel::debug, fmt::format("running on {} from now on", placement.device));
  } else {
    log(options_, level, fmt::format("running on {} again", placement.device));
  }
}

}  // namespace infer
