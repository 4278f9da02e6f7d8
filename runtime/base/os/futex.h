// Sleeping until a 32-bit word changes. MinGW's std::atomic::wait() can miss its notification.
#pragma once

#include <cstdint>

namespace infer {

/// Returns at once unless the word holds `expected`. It may also return for no reason.
void futex_wait(void* word, std::uint32_t expected);

void futex_wake_all(void* word);

}  // namespace infer
