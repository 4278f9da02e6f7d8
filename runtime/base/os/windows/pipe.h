// Pipes on which a wait can end after a time, which Windows' anonymous pipes do not allow.
#pragma once

#include <optional>
#include <span>
#include <utility>

#include "base/os/windows/win32.h"

namespace infer {

/// The two ends of a pipe that carries bytes both ways. The functions below take the first end, and
/// the second too if `far_flags` is FILE_FLAG_OVERLAPPED. Throws std::system_error.
std::pair<File, File> make_pipe(DWORD far_flags);

struct Transfer {
  DWORD bytes = 0;
  bool timed_out = false;
};

/// Waits for at least one byte. With an empty `into`, it only waits. A closed pipe gives no bytes.
Transfer read_pipe(const File& pipe, std::span<std::byte> into, DWORD milliseconds);

/// Never waits.
Transfer write_pipe(const File& pipe, std::span<const std::byte> bytes);

}  // namespace infer
