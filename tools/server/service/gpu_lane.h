#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "server/service/job_runner.h"
#include "server/service/metrics.h"

namespace infer::server {

/// Gathers a model's jobs into batches, and runs them. It has two threads, so that a full batch can
/// be copied to the GPU while the previous batch runs.
class GpuLane {
 public:
  GpuLane(std::string name, const Model& model, const std::optional<Predictor>& predictor,
          BatchSettings settings, Metrics& metrics);

  /// Blocks while the queue holds two batches' worth of jobs.
  void submit(Job job);

 private:
  void work(const std::stop_token& stop, std::vector<JobRunner> runners);
  void run(std::span<const Job> batch, JobRunner& runner);
  std::vector<Job> next_batch(const std::stop_token& stop);

  const std::string name_;
  const std::size_t limit_;
  const Clock::duration delay_;
  Metrics& metrics_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::condition_variable has_room_;
  std::deque<Job> jobs_;
  int running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace infer::server
