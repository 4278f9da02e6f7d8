#include "server/service/gpu_lane.h"

#include <absl/cleanup/cleanup.h>

#include <bit>

namespace infer::server {

GpuLane::GpuLane(std::string name, const Model& model, const std::optional<Predictor>& predictor,
                 BatchSettings settings, Metrics& metrics)
    : name_(std::move(name)),
      limit_(predictor ? settings.max_size : 1),
      delay_(settings.delay),
      metrics_(metrics) {
  while (threads_.size() < 2) {
    // One runner for each batch size of 1, 2, 4 and so on, so that each keeps its plan and its
    // pinned memory.
    std::vector<JobRunner> runners;
    while (runners.size() <= std::bit_width(limit_ - 1)) runners.emplace_back(model, predictor);
    threads_.emplace_back(std::bind_front(&GpuLane::work, this), std::move(runners));
  }
}

void GpuLane::submit(Job job) {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [&] { return jobs_.size() < 2 * limit_; });
  jobs_.push_back(std::move(job));
  changed_.notify_all();
}

void GpuLane::work(const std::stop_token& stop, std::vector<JobRunner> runners) {
  while (!stop.stop_requested()) {
    try {
      if (const std::vector<Job> batch = next_batch(stop); !batch.empty()) {
        run(batch, runners[std::bit_width(batch.size() - 1)]);
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): owners find no result.
    }
  }
}

void GpuLane::run(std::span<const Job> batch, JobRunner& runner) {
  std::vector<Outcome> outcomes;
  {
    const absl::Cleanup make_way = [&] {
      const std::scoped_lock lock(mutex_);
      --running_;
      changed_.notify_all();
    };
    for (const Job& job : batch) metrics_.time_stage("batch", job.made);
    const auto start = Clock::now();
    outcomes = runner.run(batch);
    metrics_.time_run(name_, batch.size(), start);
  }
  for (std::size_t i = 0; i < batch.size(); ++i) batch[i].finish(std::move(outcomes[i]));
}

/// Returns a full batch at once, and a partial batch when its delay has passed and nothing is
/// running. Empty if it is time to stop.
std::vector<Job> GpuLane::next_batch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto is_whole = [&] { return jobs_.size() >= limit_; };
  while (true) {
    changed_.wait(lock, stop, [&] { return is_whole() || (!jobs_.empty() && running_ == 0); });
    if (stop.stop_requested()) return {};
    const Clock::time_point due = jobs_.front().made + delay_;
    if (is_whole() || Clock::now() >= due) break;
    changed_.wait_until(lock, stop, due, is_whole);
  }

  std::vector<Job> batch;
  const Job::Kind kind = jobs_.front().kind;
  const std::size_t most = kind == Job::Kind::tensors ? 1 : limit_;
  batch.reserve(most);
  for (auto job = jobs_.begin(); job != jobs_.end() && batch.size() < most;) {
    if (job->kind == kind) {
      batch.push_back(std::move(*job));
      job = jobs_.erase(job);
    } else {
      ++job;
    }
  }
  ++running_;
  has_room_.notify_all();
  return batch;
}

}  // namespace infer::server
