#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "server/model_source.h"
#include "server/runner.h"

namespace infer::server {

/// A model's GPU, and the one thread that uses it. The thread loads the model a second time, tunes
/// each batch size, and only then opens the lane. It closes the lane after a fault, and opens it
/// again once the library is back on the GPU.
class GpuLane {
 public:
  /// Gets the reason why a device that was demanded cannot be used at all.
  using Abort = std::function<void(std::exception_ptr)>;

  /// `source` must outlive the lane.
  GpuLane(const ModelSource& source, bool classifies, Abort abort);
  GpuLane(const GpuLane&) = delete;
  GpuLane& operator=(const GpuLane&) = delete;
  ~GpuLane();

  /// Takes the job, unless the lane is closed. Waits while two batches' worth are waiting.
  bool submit(Job& job);

  /// The GPU if the lane is open. Otherwise "cpu", and why.
  [[nodiscard]] Placement placement() const;

 private:
  void work();
  bool load();
  void widen();
  std::vector<Job> next_batch();
  void run(std::span<Job> batch);
  void announce(const Placement& placement);
  [[nodiscard]] bool may_share_run(const Job& first, const Job& other) const;

  const ModelSource& source_;
  const bool classifies_;
  Abort abort_;

  // Only the lane's thread uses these.
  bool has_gpu_ = false;
  /// For batches of up to 1, 2, 4 and so on. Each keeps its plan and its pinned memory.
  std::vector<Runner> runners_;
  std::size_t proven_runners_ = 0;
  Shape stackable_shape_;
  Clock::duration retry_pause_{};
  Clock::time_point retry_at_{};

  mutable std::mutex mutex_;
  std::condition_variable has_jobs_;
  std::condition_variable has_room_;
  std::deque<Job> jobs_;
  Placement placement_{"cpu", "the GPU is still starting"};
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace infer::server
