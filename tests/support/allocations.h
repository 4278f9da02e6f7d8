#pragma once

#include <cstddef>
#include <functional>

namespace infer::test {

/// How often any thread takes memory from the heap while `body` runs, through new or malloc.
std::size_t count_allocations(const std::function<void()>& body);

}  // namespace infer::test
