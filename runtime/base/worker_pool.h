#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "base/arithmetic.h"
#include "base/float_mode.h"
#include "base/os/processor.h"
#include "infer/model.h"

namespace infer {

/// Worker threads that sleep until a Team claims them, and spin between that team's loops. They
/// block signals. A forked child has no workers, so there the caller does all the work.
class WorkerPool {
 public:
  /// `size` includes the calling thread, so a pool of size 1 starts no workers.
  explicit WorkerPool(int size);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  static WorkerPool& of(const ThreadPool& pool) { return *pool.workers_; }

  [[nodiscard]] int size() const { return static_cast<int>(shares_.size()); }

 private:
  friend class Team;

  enum class State : std::uint32_t { idle, gathered, stopping };

  struct Loop {
    void (*call)(const void* body, int64_t index, int worker) = nullptr;
    const void* body = nullptr;
  };

  /// The indices that one worker starts on: `begin` in the low half, `end` in the high half.
  struct alignas(64) Share {
    std::atomic<std::uint64_t> indices{0};
  };

  void serve(int worker);
  void run(Loop loop, int64_t count);
  void take_work(int worker);
  void stop();

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  int64_t process_;
  Loop loop_;  // Read only by a thread that holds an unfinished index.
  std::atomic<State> state_{State::idle};
  std::atomic<std::uint32_t> loops_started_{0};
  alignas(64) std::atomic<int64_t> unfinished_{0};
};

/// The threads of one run: the caller, and the pool's workers unless another team has them.
/// Denormals are flushed in all of them. Nothing here allocates.
class Team {
 public:
  explicit Team(WorkerPool& pool);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// Calls `body(index, worker)` for each index below `count` (under 2^32) and waits for all.
  /// `worker` is below the pool's size and unique among concurrent calls. `body` must not throw.
  template <typename Body>
  void for_each(int64_t count, const Body& body) {
    if (pool_ == nullptr || count <= 1) {
      for (int64_t index = 0; index < count; ++index) body(index, 0);
      return;
    }
    const auto call = [](const void* erased, int64_t index, int worker) {
      (*static_cast<const Body*>(erased))(index, worker);
    };
    pool_->run({call, &body}, count);
  }

 private:
  WorkerPool* pool_ = nullptr;
  FloatMode float_mode_{FloatMode::Denormals::flushed};
};

}  // namespace infer
