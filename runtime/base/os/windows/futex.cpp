#include "base/os/futex.h"

#include <windows.h>

namespace infer {

void futex_wait(void* word, std::uint32_t expected) {
  WaitOnAddress(word, &expected, sizeof expected, INFINITE);
}

void futex_wake_all(void* word) { WakeByAddressAll(word); }

}  // namespace infer
