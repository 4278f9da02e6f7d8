#include "base/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace infer {

#if defined(__x86_64__)

FloatMode::FloatMode(Denormals denormals) : control_(_mm_getcsr()) {
  constexpr unsigned all_masked = 0x1F80;
  constexpr unsigned flush_results_and_operands = 0x8040;
  _mm_setcsr(all_masked | (denormals == Denormals::flushed ? flush_results_and_operands : 0));
}

FloatMode::~FloatMode() { _mm_setcsr(static_cast<unsigned>(control_)); }

#else

FloatMode::FloatMode(Denormals denormals) {
  constexpr std::uint64_t flush_to_zero = 1U << 24U;
  const std::uint64_t control = denormals == Denormals::flushed ? flush_to_zero : 0;
  asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(control_), "=r"(status_));
  asm volatile("msr fpcr, %0" : : "r"(control));
}

FloatMode::~FloatMode() {
  asm volatile("msr fpcr, %0\n msr fpsr, %1" : : "r"(control_), "r"(status_));
}

#endif

}  // namespace infer
