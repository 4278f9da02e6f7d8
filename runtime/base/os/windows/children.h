// What a parent and its child agree on.
#pragma once

#include "base/os/windows/win32.h"

namespace infer {

// The variables that give a confined child the handles of its Link.
inline constexpr auto words_variable = "INFER_LINK_WORDS";
inline constexpr auto window_variable = "INFER_LINK_WINDOW";

// Exit statuses. Windows leaves those that start with 0xE to programs.
inline constexpr DWORD killed_status = 0xE0000001;
inline constexpr DWORD out_of_time_status = 0xE0000002;
inline constexpr DWORD aborted_status = 0xE0000003;

/// Ends this process without running the DLLs' destructors, which other threads may still need.
[[noreturn]] void end_at_once(DWORD status);

/// From now on a crash or abort() calls `end` with the exit status, and opens no dialog.
void end_crashes_with(void (*end)(DWORD status));

}  // namespace infer
