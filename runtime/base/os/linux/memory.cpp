#include "base/os/memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

namespace infer {

void prefer_huge_pages(std::span<std::byte> bytes) {
  madvise(bytes.data(), bytes.size() / huge_page_size * huge_page_size, MADV_HUGEPAGE);
}

void discard_pages(std::span<std::byte> bytes) {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* start = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(page, page, start, size) != nullptr) {
    // Otherwise the kernel would in time refill them, to merge them into a huge page.
    madvise(start, size / page * page, MADV_NOHUGEPAGE);
    madvise(start, size / page * page, MADV_DONTNEED);
  }
}

std::shared_ptr<const std::byte> reserve_unreadable(std::size_t size) {
  void* start = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail(ErrorCode::out_of_memory, "cannot reserve {} bytes", size);
  return {static_cast<const std::byte*>(start), [=](const std::byte*) { munmap(start, size); }};
}

void set_heap_thresholds(int large, int kept) {
  mallopt(M_MMAP_THRESHOLD, large);
  mallopt(M_TRIM_THRESHOLD, kept);
}

void trim_heap(int kept) {
#if __GLIBC_PREREQ(2, 33)
  const std::size_t free_bytes = mallinfo2().fordblks;
#else
  const std::size_t free_bytes = static_cast<unsigned>(mallinfo().fordblks);
#endif
  if (std::cmp_greater(free_bytes, kept)) malloc_trim(0);
}

}  // namespace infer
