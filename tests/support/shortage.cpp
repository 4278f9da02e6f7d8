// For LD_PRELOAD: makes a chosen allocation, or start of a thread or a process, fail. The test
// steers it through the file in LD_SHORTAGE, a name that decoders inherit too.
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>

namespace {

/// As Shortage in shortage.py.
struct Plan {
  std::atomic<std::int64_t> countdown;  ///< The call that takes it to 0 fails,
  std::int64_t persists;                ///< and with this, so does each one after it.
  std::int64_t is_armed;
  std::int64_t refuses_filter;
};

Plan* plan = nullptr;

__attribute__((constructor)) void map_plan() {
  const int file = open(std::getenv("LD_SHORTAGE"), O_RDWR | O_CLOEXEC);
  plan =
      static_cast<Plan*>(mmap(nullptr, sizeof(Plan), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  close(file);
}

bool fails() {
  if (plan == nullptr || plan->is_armed == 0) return false;
  const std::int64_t left = --plan->countdown;
  if (left > 0 || (left < 0 && plan->persists == 0)) return false;
  errno = ENOMEM;
  return true;
}

template <typename Function>
Function* next(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*): the names are glibc's.
#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t size) noexcept { return fails() ? nullptr : __libc_malloc(size); }

void* calloc(std::size_t count, std::size_t size) noexcept {
  return fails() ? nullptr : __libc_calloc(count, size);
}

void* realloc(void* old, std::size_t size) noexcept {
  return fails() ? nullptr : __libc_realloc(old, size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return fails() ? nullptr : __libc_memalign(alignment, size);
}

int posix_memalign(void** place, std::size_t alignment, std::size_t size) noexcept {
  *place = aligned_alloc(alignment, size);
  return *place != nullptr ? 0 : ENOMEM;
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                   void* argument) noexcept {
  return fails() ? EAGAIN
                 : next(pthread_create, "pthread_create")(thread, attributes, body, argument);
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char* const words[], char* const variables[]) {
  return fails()
             ? EAGAIN
             : next(posix_spawn, "posix_spawn")(child, path, actions, attributes, words, variables);
}

int prctl(int option, ...) noexcept {
  va_list rest;
  va_start(rest, option);
  long values[4];
  for (long& value : values) value = va_arg(rest, long);
  va_end(rest);
  if (option == PR_SET_SECCOMP && plan->refuses_filter != 0) option = -1;  // EINVAL, as without it.
  return static_cast<int>(syscall(SYS_prctl, option, values[0], values[1], values[2], values[3]));
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier, readability-*)
