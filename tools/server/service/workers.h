#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace infer::server {

/// The threads that decode pictures and run models on the CPU.
class Workers {
 public:
  /// Gets the number of the thread that runs it, and may not throw.
  using Task = std::function<void(int worker)>;

  explicit Workers(int count);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Waits for the tasks that have begun, and drops the rest.
  ~Workers();

  void submit(Task task);

  /// For a part of a request that has begun. These run before any new request, so that few
  /// requests at a time are unpacked in memory.
  void submit_part(Task task);

 private:
  void add(std::deque<Task>& queue, Task task);
  Task next();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> parts_;
  std::deque<Task> requests_;
  bool is_stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace infer::server
