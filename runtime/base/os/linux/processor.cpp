#include "base/os/processor.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/os/linux/cgroup.h"
#include "infer/model.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <xmmintrin.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#else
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

bool has(Feature feature) {
#if defined(__x86_64__)
  __builtin_cpu_init();  // We may be called from a static constructor.
  // For the features that older versions of Clang have no name for.
  const auto leaf_7 = [](unsigned part) {
    std::array<unsigned, 4> words{};
    __get_cpuid_count(7, part, words.data(), &words[1], &words[2], &words[3]);
    return words;
  };
  switch (feature) {
    case Feature::none: return true;
    case Feature::avx2: return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case Feature::avx_vnni: return has(Feature::avx2) && (leaf_7(1)[0] & bit_AVXVNNI) != 0;
    case Feature::avx512:
      return has(Feature::avx2) && __builtin_cpu_supports("avx512f") &&
             __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
             __builtin_cpu_supports("avx512vl");
    case Feature::avx512_vnni: return has(Feature::avx512) && __builtin_cpu_supports("avx512vnni");
    case Feature::sha256: return (leaf_7(0)[1] & bit_SHA) != 0;
    case Feature::dot_product: break;
  }
  return false;
#else
  if (feature == Feature::dot_product) return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  if (feature == Feature::sha256) return (getauxval(AT_HWCAP) & HWCAP_SHA2) != 0;
  return feature == Feature::none;
#endif
}

void spin_pause() {
#if defined(__x86_64__)
  _mm_pause();
#else
  asm volatile("yield");
#endif
}

}  // namespace infer
