// The x86 side of processor.h, which is the same on every operating system.
#if defined(__x86_64__)

#include <cpuid.h>
#include <xmmintrin.h>

#include <array>

#include "base/os/processor.h"

namespace infer {

bool has(Feature feature) {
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
}

void spin_pause() { _mm_pause(); }

}  // namespace infer

#endif
