#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>

#include "server/settings.h"

namespace infer::server {

/// A queue of tasks, and the threads that serve it.
class Workers {
 public:
  /// A task may throw only for lack of memory, and is then dropped.
  using Task = std::function<void()>;

  /// Threads start as they are needed, and end when they have been idle for a while.
  explicit Workers(int most) : most_(most) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  /// Starts all the threads now, and keeps them even when idle. Throws out_of_memory if the system
  /// refuses a thread.
  void keep_all();

  /// Waits for the tasks that have begun, and drops all others, now and later.
  void stop();

  /// Queues a task. Owners are served round-robin, one task at a time. Throws out_of_memory if no
  /// thread is running and none can start.
  void submit(const void* owner, Task task);

  [[nodiscard]] bool has_waiting() const;

  /// Whether every thread has been busy with its current task for at least `time`.
  [[nodiscard]] bool is_stuck_for(Clock::duration time) const;

 private:
  struct Line {
    const void* owner;
    std::deque<Task> tasks;
  };

  void start_thread();
  void serve();

  const int most_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Line> lines_;
  int waiting_ = 0;
  int threads_ = 0;
  int at_work_ = 0;
  Clock::time_point last_start_;
  bool keeps_all_ = false;
  bool is_stopping_ = false;
};

}  // namespace infer::server
