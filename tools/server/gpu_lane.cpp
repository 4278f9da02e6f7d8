#include "server/gpu_lane.h"

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace infer::server {
namespace {

using namespace std::chrono_literals;

constexpr auto never = Clock::time_point::max();

bool is_gpu(const Placement& placement) { return placement.device != "cpu"; }

/// Why the GPU did not serve, if it did not. A bad input says nothing about the GPU.
std::optional<std::string> setback(const Outcome& outcome) {
  if (outcome.failure) {
    if (outcome.failure->status() == 503) return outcome.failure->what();
  } else if (!is_gpu(outcome.placement)) {
    return outcome.placement.reason;
  }
  return std::nullopt;
}

}  // namespace

GpuLane::GpuLane(const ModelSource& source, bool classifies, Abort abort)
    : source_(source),
      classifies_(classifies),
      abort_(std::move(abort)),
      thread_(&GpuLane::work, this) {}

GpuLane::~GpuLane() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  has_jobs_.notify_one();
  thread_.join();
}

bool GpuLane::submit(Job& job) {
  std::unique_lock lock(mutex_);
  has_room_.wait(
      lock, [&] { return !is_gpu(placement_) || std::ssize(jobs_) / 2 < source_.batch.max_size; });
  if (!is_gpu(placement_)) return false;
  jobs_.push_back(std::move(job));
  has_jobs_.notify_one();
  return true;
}

Placement GpuLane::placement() const {
  const std::scoped_lock lock(mutex_);
  return placement_;
}

void GpuLane::work() {
  if (!load()) {
    runners_.clear();
    malloc_trim(0);  // Gives the second copy of the weights back to the system.
    return;
  }
  while (!is_stopping_) {
    if (std::vector<Job> batch = next_batch(); !batch.empty()) run(batch);
    if (Clock::now() >= retry_at_) widen();
  }
}

/// Returns whether the GPU works or might yet.
bool GpuLane::load() {
  try {
    // The library says why it is on the CPU in a notice, unless the host has no GPU at all.
    Options options = source_.options;
    options.log = [this](LogLevel level, std::string_view message) {
      has_gpu_ |= level == LogLevel::notice;
      source_.options.log(level, message);
    };
    const Model model = Model::load(source_.file, options);
    has_gpu_ |= is_gpu(model.placement());
    if (!has_gpu_) {
      announce(model.placement());
      return false;
    }
    std::optional<Classifier> classifier;
    if (classifies_) {
      classifier.emplace(model, source_.classifier);
      const TensorInfo& input = model.inputs()[0];
      if (input.has_shape && input.shape[0] < 0) stackable_shape_ = classifier->setup().input_shape;
    }
    const std::size_t largest = classifies_ ? source_.batch.max_size : 1;
    for (std::size_t size = 1; size <= std::bit_ceil(largest); size *= 2) {
      runners_.emplace_back(model, classifier);
    }
    widen();
    if (proven_runners_ == 0 && !source_.may_use_cpu() && !is_stopping_) {
      throw Error(ErrorCode::device_unavailable, placement().reason);
    }
    if (proven_runners_ == 0) source_.metrics.fallbacks.record({source_.name});
    return true;
  } catch (const std::exception& error) {
    announce({"cpu", error.what()});
    if (!source_.may_use_cpu()) abort_(std::current_exception());
    return false;
  }
}

/// Tries ever larger batches until one fails, and opens the lane for those that work. The library
/// knows whether a fault can pass; asking it again costs only a run on the CPU.
void GpuLane::widen() {
  std::optional<Placement> reached;
  for (; proven_runners_ < runners_.size() && !is_stopping_; ++proven_runners_) {
    const Outcome outcome = runners_[proven_runners_].warm_up(std::size_t{1} << proven_runners_);
    const auto reason = outcome.failure ? outcome.failure->what() : setback(outcome);
    if (!reason || proven_runners_ == 0)
      reached = reason ? Placement{"cpu", *reason} : outcome.placement;
    if (reason) break;
  }
  if (reached) announce(*reached);
  const bool is_whole = proven_runners_ == runners_.size();
  retry_pause_ = is_whole ? 0s : std::clamp<Clock::duration>(2 * retry_pause_, 1s, 60s);
  retry_at_ = is_whole ? never : Clock::now() + retry_pause_;
}

bool GpuLane::may_share_run(const Job& first, const Job& other) const {
  const auto is_stackable = [&](const Job& job) {
    return !stackable_shape_.empty() && job.inputs[0].shape() == stackable_shape_;
  };
  return first.kind == other.kind &&
         (first.kind == Job::Kind::picture || (is_stackable(first) && is_stackable(other)));
}

/// Empty if it is time to stop or to retry.
std::vector<Job> GpuLane::next_batch() {
  const std::size_t proven_size = std::size_t{1} << proven_runners_ >> 1U;
  const auto limit = std::clamp<std::size_t>(proven_size, 1, source_.batch.max_size);
  std::unique_lock lock(mutex_);
  has_jobs_.wait_until(lock, retry_at_, [&] { return is_stopping_ || !jobs_.empty(); });
  if (jobs_.empty()) return {};
  has_jobs_.wait_until(lock, jobs_.front().made + source_.batch.delay,
                       [&] { return is_stopping_ || jobs_.size() >= limit; });

  std::vector<Job> batch;
  for (auto job = jobs_.begin(); job != jobs_.end() && batch.size() < limit;) {
    if (batch.empty() || may_share_run(batch[0], *job)) {
      batch.push_back(std::move(*job));
      job = jobs_.erase(job);
    } else {
      ++job;
    }
  }
  has_room_.notify_all();
  return batch;
}

/// If the GPU fails, the library repeats the run on the CPU, where it may.
void GpuLane::run(std::span<Job> batch) {
  for (const Job& job : batch) source_.metrics.stage_seconds.record_time_since({"batch"}, job.made);
  const auto start = Clock::now();
  std::vector<Outcome> outcomes = runners_[std::bit_width(batch.size() - 1)].run(batch);
  source_.record_run(batch.size(), start);
  if (const auto reason = setback(outcomes[0]); reason && proven_runners_ > 0) {
    source_.metrics.fallbacks.record({source_.name});
    announce({"cpu", *reason});
    proven_runners_ = 0;
    retry_pause_ = {};
    retry_at_ = Clock::now();
  }
  for (std::size_t i = 0; i < batch.size(); ++i) batch[i].finish(std::move(outcomes[i]));
}

void GpuLane::announce(const Placement& placement) {
  std::unique_lock lock(mutex_);
  const Placement before = std::exchange(placement_, placement);
  lock.unlock();
  has_room_.notify_all();
  if (before.device == placement.device && before.reason == placement.reason) return;
  const bool is_stranded = !is_gpu(placement) && !source_.may_use_cpu();
  source_.log.write(has_gpu_ && !is_gpu(placement) ? "warning" : "info", "device",
                    {{"model", source_.name},
                     {"device", is_stranded ? "none" : placement.device},
                     {"fallback_reason", placement.reason}});
}

}  // namespace infer::server
