#include <algorithm>
#include <bit>

#include "base/os/windows/win32.h"
#include "infer/model.h"

namespace infer {

// The mask is 0 for a process that spans several groups of 64 processors.
int available_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR installed = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &installed);
  return allowed != 0
             ? std::popcount(allowed)
             : std::max(1, static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

}  // namespace infer
