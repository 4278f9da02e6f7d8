#include "server/service/workers.h"

namespace infer::server {

Workers::Workers(int count) {
  for (int worker = 0; worker < count; ++worker) {
    threads_.emplace_back([this, worker] {
      while (const Task task = next()) task(worker);
    });
  }
}

Workers::~Workers() {
  const std::scoped_lock lock(mutex_);
  is_stopping_ = true;
  changed_.notify_all();
}

void Workers::submit(Task task) { add(requests_, std::move(task)); }

void Workers::submit_part(Task task) { add(parts_, std::move(task)); }

void Workers::add(std::deque<Task>& queue, Task task) {
  {
    const std::scoped_lock lock(mutex_);
    queue.push_back(std::move(task));
  }
  changed_.notify_one();
}

Workers::Task Workers::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_stopping_ || !parts_.empty() || !requests_.empty(); });
  if (is_stopping_) return nullptr;
  std::deque<Task>& queue = parts_.empty() ? requests_ : parts_;
  Task task = std::move(queue.front());
  queue.pop_front();
  return task;
}

}  // namespace infer::server
