#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace infer::cli {

/// Calls `emit(work(item, worker))` for each item that `next()` returns, until it returns nothing.
/// The work runs on `workers` threads, the caller's included, yet results are emitted in order.
/// Calls of `next` and `emit` never overlap. At most a few results for each worker are held back,
/// so memory is bounded. The first exception stops all work and is rethrown.
///
/// If the system refuses a thread, only a third of the threads that did start are used. That leaves
/// each worker room to start threads and processes of its own.
template <typename Next, typename Work, typename Emit>
void ordered_map(int workers, Next next, Work work, Emit emit) {
  using Value = decltype(work(*next(), 0));
  std::vector<std::optional<Value>> waiting(static_cast<std::size_t>(workers) * 16);
  std::size_t started = 0;
  std::size_t emitted = 0;
  std::exception_ptr failure;
  std::mutex mutex;
  std::condition_variable changed;

  const auto take_items = [&](int worker) {
    std::unique_lock lock(mutex);
    while (worker < workers) {
      changed.wait(lock, [&] { return failure || started - emitted < waiting.size(); });
      const auto item = failure ? std::nullopt : next();
      if (!item) return;
      auto& slot = waiting[started++ % waiting.size()];
      lock.unlock();
      Value result = work(*item, worker);
      lock.lock();
      slot = std::move(result);
      while (auto& ready = waiting[emitted % waiting.size()]) {
        if (!failure) emit(*ready);
        ready.reset();
        ++emitted;
      }
      changed.notify_all();
    }
  };
  const auto serve = [&](int worker) {
    try {
      take_items(worker);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
      changed.notify_all();
    }
  };

  {
    std::vector<std::jthread> threads;
    std::unique_lock lock(mutex);
    try {
      for (int worker = 1; worker < workers; ++worker) threads.emplace_back(serve, worker);
    } catch (const std::exception&) {
      workers = std::max(static_cast<int>(threads.size() + 1) / 3, 1);
    }
    lock.unlock();
    threads.resize(workers - 1);
    serve(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace infer::cli
