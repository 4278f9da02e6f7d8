#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

namespace infer::test {

/// The allocator hooks in linux/ and windows/ add to this count.
inline constinit std::atomic<std::size_t> allocations{0};

/// How often any thread takes memory from the heap while `body` runs, through new or malloc.
inline std::size_t count_allocations(const std::function<void()>& body) {
  const std::size_t before = allocations;
  body();
  return allocations - before;
}

}  // namespace infer::test
