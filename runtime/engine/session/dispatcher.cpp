#include "engine/session/dispatcher.h"

#include "base/log.h"
#include "engine/gpu/libraries.h"
#include "engine/session/fixed_layers.h"
#include "engine/session/verify.h"

namespace infer {
namespace {

using gpu::Fault;
using Clock = Backoff::Clock;

Options with_pool(Options options) {
  if (!options.pool) options.pool.emplace(options.threads);
  return options;
}

}  // namespace

Dispatcher::Dispatcher(Network& network, const Options& options, Reload reload)
    : graph_(network.graph),
      reload_(std::move(reload)),
      options_(with_pool(options)),
      choice_(DeviceChoice::parse(options.device)),
      cpu_(open_cpu(options_, &vault_)),
      cache_(options) {
  Placement& first = published_.placement;
  if (choice_.gpu && !options.wait_for_gpu && SharedLibrary::is_installed(gpu::driver_library)) {
    waits_ = false;
    first = {choice_.cpu ? cpu_->device() : options.device, not_yet};
    if (choice_.cpu) device_backoff_.record({Fault::Kind::passing, not_yet}, Clock::now());
  } else if (choice_.gpu) {
    awaiting_first_plan_ = gpu_backend();
    if (awaiting_first_plan_) first = {awaiting_first_plan_->device()};
    if (!awaiting_first_plan_ && !choice_.cpu) refuse(device_backoff_);
  } else {
    first = {cpu_->device()};
  }

  if (!cpu_->fusions().integers) dequantize_weights(network.graph);
  may_use_gpu_ = choice_.gpu && device_backoff_.retry_at() != Clock::time_point::max();
  if (may_use_gpu_) return;
  for (const ValueId value : weights_of_fixed_layers(network)) {
    std::optional<Tensor>& weights = network.graph.values[value].constant;
    weights = vault_.deposit(weights.value());
  }
}

Route Dispatcher::route(const Signature& inputs) {
  if (!choice_.gpu) return {cpu_plan(inputs), placement()};
  if (const auto kept = kept_route(inputs)) return *kept;
  if (!waits_ && choice_.cpu) return route_at_once(cpu_plan(inputs), false);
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
    return {cpu_plan(failed.plan->inputs), {cpu_->device(), fault.what()}, Clock::now()};
  }
  entry.plan.reset();
  publish();
  // Sessions that shared the plan fail together, and that is one failure.
  if (!obstacle(entry).holds_at(Clock::now()) || !fault.may_pass()) record(entry.backoff, fault);
  return detour(failed.plan->inputs, obstacle(entry));
}

std::vector<TensorType> Dispatcher::output_types(const Signature& inputs) {
  return (waits_ ? route(inputs).plan : cpu_plan(inputs))->outputs;
}

Placement Dispatcher::placement() const {
  const std::scoped_lock lock(published_mutex_);
  return published_.placement;
}

Graph Dispatcher::readable_graph() const {
  const std::scoped_lock lock(cpu_mutex_);
  Graph graph = graph_;
  for (Value& value : graph.values) {
    if (value.constant) value.constant = vault_.readable(*value.constant);
  }
  return graph;
}

SharedPlan Dispatcher::cpu_plan(const Signature& inputs) {
  const std::scoped_lock lock(cpu_mutex_);
  SharedPlan& plan = cpu_plans_[inputs];
  if (!plan) {
    plan = compile_for_cpu(inputs);
    const Plan& summary = plan->program->plan();
    log(options_, LogLevel::debug,
        fmt::format("planned for {}: {} steps in an arena of {} bytes", types_text(inputs.types),
                    summary.steps.size(), summary.arena_bytes));
  }
  return plan;
}

/// Weights that were freed once a Session had them packed must be read again for a first picture.
SharedPlan Dispatcher::compile_for_cpu(Signature inputs) {
  if (inputs.is_of_pictures && !rounds_pictures_.has_value()) {
    rounds_pictures_ = cpu_rounds() && (!vault_.has_gaps() || borrow_weights());
  }
  if (!may_use_gpu_ && rounds_pictures_ == false) inputs.is_of_pictures = false;
  SharedPlan plan = compile(graph_, cpu_, inputs);
  if (inputs.is_of_pictures) vault_.drop_borrowed();
  return plan;
}

bool Dispatcher::borrow_weights() {
  const std::optional<Graph> again = reload_();
  if (!again) {
    log(options_, LogLevel::debug, "pictures run in fp32, since the weights cannot be read again");
    return false;
  }
  for (std::size_t i = 0; i < graph_.values.size(); ++i) {
    if (const auto& tensor = graph_.values[i].constant)
      vault_.borrow(*tensor, again->values.at(i).constant.value());
  }
  return true;
}

Dispatcher::GpuEntry& Dispatcher::entry_for(const Signature& inputs) {
  if (!kept_) return gpu_plans_[inputs];
  const auto kept = std::ranges::find(*kept_, inputs, &Entries::value_type::inputs);
  return kept != kept_->end() ? kept->value : gpu_plans_[inputs];
}

/// Plans for the GPU, unless there is a plan or it is too soon after a failure.
void Dispatcher::try_gpu(const Signature& inputs) {
  GpuEntry& entry = entry_for(inputs);
  if (entry.plan || obstacle(entry).holds_at(Clock::now())) return;
  const SharedPlan on_cpu = cpu_plan(inputs);  // What this throws is not the GPU's fault.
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
  if (gpu_.expired()) in_floats_.reset();
  if (!choice_.cpu) refuse(backoff);
  return {cpu_plan(inputs), {cpu_->device(), backoff.reason()}, backoff.retry_at()};
}

void Dispatcher::refuse(const Backoff& backoff) const {
  fail(ErrorCode::device_unavailable, "{} is unavailable: {}", options_.device, backoff.reason());
}

/// Null after a backoff.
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
  SharedPlan plan;
  try {
    plan = compile(gpu_graph(), backend, on_cpu.inputs);
  } catch (const Fault& fault) {
    if (fault.kind() != Fault::Kind::out_of_memory || !drop_idle_gpu_plans()) throw;
    plan = compile(gpu_graph(), backend, on_cpu.inputs);
  }
  const std::string verdict = check(*plan, on_cpu);
  const Plan& summary = plan->program->plan();
  log(options_, LogLevel::debug,
      fmt::format("{} has {} of weights, {} of arena and {} of workspace, and {}",
                  backend->device(), size_text(summary.weight_bytes),
                  size_text(summary.arena_bytes), size_text(summary.workspace_bytes), verdict));
  return plan;
}

/// Throws unless the plans agree. The GPU always runs, and what is remembered is its answer, so a
/// card that has gone bad since is still caught.
std::string Dispatcher::check(const CompiledPlan& on_gpu, const CompiledPlan& on_cpu) {
  const Trial trial(on_gpu);
  const std::string key =
      fmt::format("answer {} on {}", trial.fingerprint(), on_gpu.backend->stack());
  if (cache_.find(key)) return "repeats an answer that the CPU has confirmed";

  const Precision precision = gpu_precision(options_.precision, on_gpu.inputs.is_of_pictures);
  std::optional<double> error;
  if (const std::optional<Signature> sample = trial.sample()) {
    // A model may refuse that batch, or not keep its pictures apart. The whole one then decides.
    gpu::fault_from([&] { error = trial.compare(graph_, *cpu_plan(*sample), precision); });
  }
  if (!error) error = trial.compare(graph_, on_cpu, precision);
  const std::string verdict = fmt::format("within {:.1e} of the CPU on a test input", *error);
  cache_.store(key, verdict);
  return "is " + verdict;
}

const Graph& Dispatcher::gpu_graph() {
  if (!in_floats_) {
    Graph graph = graph_;
    dequantize_weights(graph);
    in_floats_ = std::move(graph);
  }
  return *in_floats_;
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
  announce({choice_.cpu ? cpu_->device() : placement().device, backoff.reason()},
           fault.kind() == Fault::Kind::absent ? LogLevel::debug : LogLevel::notice);
  if (kept_) wake();
}

/// Of the device's backoff and a plan's own, the one that lasts longer.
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
