#include "base/os/memory.h"

#include <malloc.h>

#include "base/error.h"
#include "base/os/windows/win32.h"
#include "infer/model.h"

namespace infer {

// Windows gives large pages only to an account with a special privilege.
void prefer_huge_pages(std::span<std::byte> /*bytes*/) {}

void discard_pages(std::span<std::byte> bytes) {
  constexpr std::size_t page = 4096;
  void* start = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(page, page, start, size) == nullptr) return;
  VirtualAlloc(start, size / page * page, MEM_RESET, PAGE_READWRITE);
  VirtualUnlock(start, size / page * page);  // For unlocked pages, this trims the working set.
}

std::shared_ptr<const std::byte> reserve_unreadable(std::size_t size) {
  void* start = VirtualAlloc(nullptr, size, MEM_RESERVE, PAGE_NOACCESS);
  if (start == nullptr) fail(ErrorCode::out_of_memory, "cannot reserve {} bytes", size);
  return {static_cast<const std::byte*>(start),
          [=](const std::byte*) { VirtualFree(start, 0, MEM_RELEASE); }};
}

// Windows' heap has fixed thresholds, and returns free pages by itself.
void set_heap_thresholds(int /*large*/, int /*kept*/) {}
void trim_heap(int /*kept*/) {}

std::size_t available_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  std::size_t bytes = status.ullTotalPhys;
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job, nullptr);
  const DWORD limits = job.BasicLimitInformation.LimitFlags;
  if ((limits & JOB_OBJECT_LIMIT_JOB_MEMORY) != 0) bytes = std::min(bytes, job.JobMemoryLimit);
  if ((limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY) != 0)
    bytes = std::min(bytes, job.ProcessMemoryLimit);
  return bytes;
}

}  // namespace infer
