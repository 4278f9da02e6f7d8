// The sanitizers own malloc, and offer a hook. Otherwise we stand in front of glibc's allocator.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#include "support/allocations.h"

#include <cerrno>

using infer::test::allocations;

extern "C" {
#ifdef INFER_SANITIZED

__attribute__((visibility("default"))) void __sanitizer_malloc_hook(const volatile void* /*memory*/,
                                                                    std::size_t /*size*/) {
  ++allocations;
}

#else

void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
void* calloc(std::size_t count, std::size_t size) noexcept {
  ++allocations;
  return __libc_calloc(count, size);
}
void* realloc(void* memory, std::size_t size) noexcept {
  ++allocations;
  return __libc_realloc(memory, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  *memory = aligned_alloc(alignment, size);
  return *memory != nullptr ? 0 : ENOMEM;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop

#endif
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
