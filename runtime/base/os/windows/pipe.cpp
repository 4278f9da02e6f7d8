#include "base/os/windows/pipe.h"

#include <fmt/core.h>

#include <random>

namespace infer {
namespace {

/// Waits for a read or a write that has just been started, and cancels it if it is late.
Transfer finish(HANDLE pipe, OVERLAPPED& operation, BOOL is_done, DWORD milliseconds) {
  if (is_done == 0 && GetLastError() != ERROR_IO_PENDING) return {};
  if (is_done == 0 && WaitForSingleObject(pipe, milliseconds) == WAIT_TIMEOUT)
    CancelIoEx(pipe, &operation);
  Transfer transfer;
  transfer.timed_out = GetOverlappedResult(pipe, &operation, &transfer.bytes, TRUE) == 0 &&
                       GetLastError() == ERROR_OPERATION_ABORTED;
  return transfer;
}

}  // namespace

// The pipe takes one client, so if another process connects first, this fails.
std::pair<File, File> make_pipe(DWORD far_flags) {
  std::random_device random;
  const std::wstring name =
      to_utf16(fmt::format(R"(\\.\pipe\infer-{:08x}{:08x})", random(), random()));
  constexpr DWORD queue_bytes = 1 << 16;
  File ours = owning(CreateNamedPipeW(
      name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
      PIPE_REJECT_REMOTE_CLIENTS, 1, queue_bytes, queue_bytes, 0, nullptr));
  require(ours.is_open());
  File theirs = owning(CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr,
                                   OPEN_EXISTING, far_flags, nullptr));
  require(theirs.is_open());
  return {std::move(ours), std::move(theirs)};
}

Transfer read_pipe(const File& pipe, std::span<std::byte> into, DWORD milliseconds) {
  OVERLAPPED operation{};
  const BOOL is_done =
      ReadFile(handle_of(pipe), into.data(), static_cast<DWORD>(into.size()), nullptr, &operation);
  return finish(handle_of(pipe), operation, is_done, milliseconds);
}

Transfer write_pipe(const File& pipe, std::span<const std::byte> bytes) {
  OVERLAPPED operation{};
  const BOOL is_done = WriteFile(handle_of(pipe), bytes.data(), static_cast<DWORD>(bytes.size()),
                                 nullptr, &operation);
  return finish(handle_of(pipe), operation, is_done, 0);
}

}  // namespace infer
