#include "base/os/memory.h"

#include <sys/mman.h>

#include "base/error.h"

namespace infer {

std::shared_ptr<const std::byte> reserve_unreadable(std::size_t size) {
  void* start = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail(ErrorCode::out_of_memory, "cannot reserve {} bytes", size);
  return {static_cast<const std::byte*>(start), [=](const std::byte*) { munmap(start, size); }};
}

}  // namespace infer
