#include "base/worker_pool.h"

#include <memory>
#include <optional>
#include <system_error>

#include "base/error.h"
#include "base/os/futex.h"
#include "base/os/process.h"
#include "base/os/signals.h"

namespace infer {
namespace {

constexpr std::uint64_t half = std::uint64_t{1} << 32U;

/// Spins, but soon yields: the thread that we wait for may need this very core.
template <typename Condition>
void spin_until(const Condition& done) {
  constexpr int spins_before_yielding = 2000;
  for (int spins = 0; !done();) {
    if (spins < spins_before_yielding) {
      ++spins;
      spin_pause();
    } else {
      std::this_thread::yield();
    }
  }
}

/// Owners take from the front and thieves from the back, so that each walks memory in order and a
/// worker keeps to the same part of the picture from one layer to the next.
std::optional<int64_t> claim(std::atomic<std::uint64_t>& indices, bool owner) {
  std::uint64_t seen = indices.load(std::memory_order_relaxed);
  while (seen % half < seen / half) {
    if (indices.compare_exchange_weak(seen, owner ? seen + 1 : seen - half,
                                      std::memory_order_acquire, std::memory_order_relaxed)) {
      return owner ? seen % half : seen / half - 1;
    }
  }
  return std::nullopt;
}

}  // namespace

WorkerPool::WorkerPool(int size) : shares_(size), process_(process_id()) {
  workers_.reserve(size - 1);
  try {
    const BlockSignals inherited_by_the_workers;
    for (int worker = 1; worker < size; ++worker) {
      workers_.emplace_back([this, worker] { serve(worker); });
    }
  } catch (const std::system_error& error) {
    stop();
    fail(ErrorCode::out_of_memory, "cannot start {} threads: {}", size, error.what());
  }
}

WorkerPool::~WorkerPool() { stop(); }

void WorkerPool::stop() {
  state_ = State::stopping;
  futex_wake_all(&state_);
  for (std::thread& worker : workers_) {
    if (process_id() == process_) {
      worker.join();
    } else {
      std::construct_at(&worker);  // Forgets a thread of the parent's, which cannot be joined.
    }
  }
}

void WorkerPool::serve(int worker) {
  const FloatMode float_mode(FloatMode::Denormals::flushed);
  std::uint32_t loops_seen = 0;
  while (state_ != State::stopping) {
    while (state_ == State::idle) futex_wait(&state_, static_cast<std::uint32_t>(State::idle));
    spin_until([&] { return loops_started_ != loops_seen || state_ != State::gathered; });
    loops_seen = loops_started_;
    take_work(worker);
  }
}

// The caller waits until every index is done, and not for each worker, so a worker that is slow to
// wake delays nothing.
void WorkerPool::run(Loop loop, int64_t count) {
  loop_ = loop;
  unfinished_.store(count, std::memory_order_relaxed);
  for (int worker = 0; worker < size(); ++worker) {
    const Range range = share(count, size(), worker);
    shares_[worker].indices.store(range.end * half + range.begin, std::memory_order_release);
  }
  ++loops_started_;
  take_work(0);
  spin_until([&] { return unfinished_.load(std::memory_order_acquire) == 0; });
}

void WorkerPool::take_work(int worker) {
  int64_t finished = 0;
  for (int step = 0; step < size(); ++step) {
    auto& indices = shares_[(worker + step) % size()].indices;
    while (const auto index = claim(indices, step == 0)) {
      loop_.call(loop_.body, *index, worker);
      ++finished;
    }
  }
  if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
}

Team::Team(WorkerPool& pool) {
  auto idle = WorkerPool::State::idle;
  if (pool.size() > 1 && pool.state_.compare_exchange_strong(idle, WorkerPool::State::gathered)) {
    pool_ = &pool;
    futex_wake_all(&pool.state_);
  }
}

Team::~Team() {
  if (pool_ != nullptr) pool_->state_ = WorkerPool::State::idle;
}

}  // namespace infer
