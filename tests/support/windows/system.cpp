#include "support/system.h"

#include "base/os/windows/win32.h"

// It needs windows.h first.
#include <tlhelp32.h>

namespace infer::test {

bool has_symbolic_links() { return false; }

bool make_named_pipe(const std::filesystem::path& /*path*/) { return false; }

std::ptrdiff_t count_threads() {
  const File snapshot = owning(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 thread{};
  thread.dwSize = sizeof thread;
  std::ptrdiff_t count = 0;
  for (BOOL has_one = Thread32First(handle_of(snapshot), &thread); has_one != 0;
       has_one = Thread32Next(handle_of(snapshot), &thread)) {
    count += thread.th32OwnerProcessID == GetCurrentProcessId() ? 1 : 0;
  }
  return count;
}

}  // namespace infer::test
