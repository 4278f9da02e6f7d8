// The dispatcher's own thread, which tries the GPU so that no request has to wait for that.
#include <algorithm>

#include "base/os/signals.h"
#include "engine/session/dispatcher.h"

namespace infer {

using Clock = Backoff::Clock;

void Dispatcher::keep_on_gpu(std::span<const Signature> batches) {
  if (!may_use_gpu_) return;
  const std::scoped_lock lock(gpu_mutex_);
  Entries kept;
  for (const Signature& batch : batches) kept.push_back({batch, entry_for(batch)});
  kept_ = std::move(kept);
  if (device_backoff_.reason() == not_yet) device_backoff_ = {};
  {
    const std::scoped_lock published(published_mutex_);
    if (published_.placement.reason == not_yet) published_.placement.reason = starting;
  }
  wake();
}

std::optional<int64_t> Dispatcher::gpu_batch_limit() const {
  const std::scoped_lock lock(published_mutex_);
  return published_.batch_limit;
}

std::optional<Route> Dispatcher::kept_route(const Signature& inputs) const {
  const std::scoped_lock lock(published_mutex_);
  for (const SharedPlan& plan : published_.kept_plans) {
    if (plan->inputs == inputs) return Route{plan, {plan->backend->device()}};
  }
  return std::nullopt;
}

/// Routes without waiting for the GPU, and asks the background thread to plan for these inputs.
/// Unless `may_start` is set, it asks only if the GPU has already started.
Route Dispatcher::route_at_once(const SharedPlan& on_cpu, bool may_start) {
  const std::unique_lock lock(gpu_mutex_, std::try_to_lock);
  if (lock && !has_news_) {
    const GpuEntry& entry = entry_for(on_cpu->inputs);
    if (entry.plan) return {entry.plan, {entry.plan->backend->device()}};
    if (obstacle(entry).holds_at(Clock::now())) return detour(on_cpu->inputs, obstacle(entry));
    if (may_start || !gpu_.expired()) {
      wanted_ = on_cpu->inputs;
      wake();
    }
  }
  const std::string reason = placement().reason;
  return {on_cpu, {cpu_device, reason.empty() ? not_yet : reason}, Clock::now()};
}

void Dispatcher::wake() {
  if (!background_.joinable()) {
    const BlockSignals for_the_thread;
    background_ = std::jthread([this](const std::stop_token& stop) { tend(stop); });
  }
  has_news_ = true;
  news_.notify_one();
}

void Dispatcher::tend(const std::stop_token& stop) {
  const FloatMode float_mode;
  std::unique_lock lock(gpu_mutex_);
  while (!stop.stop_requested()) {
    auto due = Clock::time_point::max();
    const auto fault = gpu::fault_from([&] {
      if (const auto wanted = std::exchange(wanted_, std::nullopt)) try_gpu(*wanted);
      if (kept_) due = restore(stop);
    });
    if (fault) {
      record(device_backoff_, *fault);
      if (kept_) due = device_backoff_.retry_at();
    }
    has_news_ = false;
    news_.wait_until(lock, stop, due, [&] { return has_news_; });
  }
}

/// Plans the kept batches on the GPU, and returns when the next try is due. The plans are published
/// only at the end, since runs on them would spoil the timing of the later plans.
Clock::time_point Dispatcher::restore(const std::stop_token& stop) {
  auto due = Clock::time_point::max();
  for (auto batch = kept_->begin(); batch != kept_->end(); ++batch) {
    if (stop.stop_requested()) return due;
    try {
      try_gpu(batch->inputs);
    } catch (const Error&) {  // The model cannot take this batch on any device.
      kept_->erase(batch, kept_->end());
      break;
    }
    if (batch->value.plan) continue;
    due = obstacle(batch->value).retry_at();
    break;
  }
  publish();

  std::shared_ptr<Backend> working;
  if (!kept_->empty()) {
    if (const SharedPlan& first = kept_->front().value.plan) working = first->backend;
  } else {
    if (!device_backoff_.holds_at(Clock::now())) working = awaiting_first_plan_ = gpu_backend();
    if (!working) due = device_backoff_.retry_at();
  }
  if (working) announce({working->device()}, LogLevel::notice);
  return due;
}

void Dispatcher::publish() {
  if (!kept_) return;
  const std::scoped_lock lock(published_mutex_);
  std::vector<SharedPlan>& plans = published_.kept_plans;
  plans.clear();
  published_.batch_limit.reset();
  for (const auto& [inputs, entry] : *kept_) {
    if (!entry.plan) {
      if (!plans.empty()) published_.batch_limit = plans.back()->inputs.types[0].shape[0];
      break;
    }
    plans.push_back(entry.plan);
  }
}

}  // namespace infer
