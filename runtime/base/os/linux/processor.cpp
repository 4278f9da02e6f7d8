#include "base/os/processor.h"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "base/os/linux/cgroup.h"
#include "infer/model.h"

#if defined(__aarch64__)
#include <sys/auxv.h>
#elif !defined(__x86_64__)
#error "infer runs on x86-64 and AArch64"
#endif

namespace infer {

int available_cores() {
  cpu_set_t allowed{};
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1,
                  static_cast<int>(std::min<std::int64_t>(cores, cgroup_cores().value_or(cores))));
}

#if defined(__aarch64__)

bool has(Feature feature) {
  if (feature == Feature::dot_product) return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  if (feature == Feature::sha256) return (getauxval(AT_HWCAP) & HWCAP_SHA2) != 0;
  return feature == Feature::none;
}

void spin_pause() { asm volatile("yield"); }

#endif

}  // namespace infer
