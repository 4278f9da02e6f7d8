#include "server/service/workers.h"

#include <algorithm>
#include <system_error>
#include <thread>

#include "base/error.h"

namespace infer::server {

void Workers::keep_all() {
  const std::scoped_lock lock(mutex_);
  keeps_all_ = true;
  while (threads_ < most_) start_thread();
}

void Workers::stop() {
  std::list<Line> dropped;  // Destroyed after the lock is released.
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  dropped.swap(lines_);
  changed_.notify_all();
  changed_.wait(lock, [&] { return threads_ == 0; });
}

void Workers::submit(const void* owner, Task task) {
  std::unique_lock lock(mutex_);
  if (is_stopping_) return;
  try {
    if (threads_ < std::min(at_work_ + waiting_ + 1, most_)) start_thread();
  } catch (const Error&) {
    if (threads_ == 0) throw;
  }
  if (const auto line = std::ranges::find(lines_, owner, &Line::owner); line != lines_.end()) {
    line->tasks.push_back(std::move(task));
  } else {
    lines_.push_back({owner, {std::move(task)}});
  }
  ++waiting_;
  lock.unlock();
  changed_.notify_one();
}

bool Workers::has_waiting() const {
  const std::scoped_lock lock(mutex_);
  return waiting_ > 0;
}

bool Workers::is_stuck_for(Clock::duration time) const {
  const std::scoped_lock lock(mutex_);
  return at_work_ == most_ && Clock::now() - last_start_ >= time;
}

void Workers::start_thread() {
  try {
    std::thread(&Workers::serve, this).detach();
  } catch (const std::system_error& error) {
    fail(ErrorCode::out_of_memory, "cannot start thread {} of the {} that --threads asks for: {}",
         threads_ + 1, most_, error.code().message());
  }
  ++threads_;
}

void Workers::serve() {
  const auto has_news = [&] { return is_stopping_ || !lines_.empty(); };
  std::unique_lock lock(mutex_);
  while (true) {
    if (keeps_all_) changed_.wait(lock, has_news);
    if (!changed_.wait_for(lock, std::chrono::seconds(1), has_news) || is_stopping_) break;
    Task task = std::move(lines_.front().tasks.front());
    lines_.front().tasks.pop_front();
    if (lines_.front().tasks.empty()) {
      lines_.pop_front();
    } else {
      lines_.splice(lines_.end(), lines_, lines_.begin());
    }
    --waiting_;
    ++at_work_;
    last_start_ = Clock::now();
    lock.unlock();
    try {
      task();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its owner finds no result.
    }
    task = nullptr;
    lock.lock();
    --at_work_;
  }
  --threads_;
  changed_.notify_all();
}

}  // namespace infer::server
