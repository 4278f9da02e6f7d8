#pragma once

#include <atomic>
#include <thread>

#include "base/worker_pool.h"

namespace infer::test {

/// Runs a loop that cannot end until every thread of the pool holds one of its indices.
template <typename Body>
void on_every_worker(WorkerPool& pool, const Body& body) {
  std::atomic<int> arrived{0};
  Team(pool).for_each(pool.size(), [&](int64_t /*index*/, int worker) {
    ++arrived;
    while (arrived < pool.size()) std::this_thread::yield();
    body(worker);
  });
}

}  // namespace infer::test
