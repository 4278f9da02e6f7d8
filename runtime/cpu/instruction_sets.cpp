#include "cpu/instruction_sets.h"

#include "base/processor.h"

namespace infer::cpu {

std::vector<const KernelSet*> supported_kernel_sets() {
#if defined(__aarch64__)
  return {&neon::kernel_set};  // NEON is AArch64's baseline.
#else
  if (has_avx512()) return {&avx512::kernel_set, &avx2::kernel_set, &baseline::kernel_set};
  if (has_avx2()) return {&avx2::kernel_set, &baseline::kernel_set};
  return {&baseline::kernel_set};
#endif
}

}  // namespace infer::cpu
