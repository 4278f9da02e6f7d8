#include "base/os/futex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace infer {

void futex_wait(void* word, std::uint32_t expected) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, nullptr);
}

void futex_wake_all(void* word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX); }

}  // namespace infer
