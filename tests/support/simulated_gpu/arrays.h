// Arrays of floats or halves in the simulated GPU's memory.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "support/simulated_gpu/machine.h"

namespace infer::test::simulated {

struct Array {
  void* address = nullptr;
  bool halves = false;

  [[nodiscard]] float get(std::int64_t i) const {
    return halves ? static_cast<float>(static_cast<__half*>(address)[i])
                  : static_cast<float*>(address)[i];
  }

  void set(std::int64_t i, float value) const {
    if (halves) {
      static_cast<__half*>(address)[i] = value;
    } else {
      static_cast<float*>(address)[i] = value;
    }
  }

  void require_holds(std::int64_t count) const {
    require(Machine::get().holds(Machine::Place::device, address, count * (halves ? 2 : 4)),
            "a tensor must lie within one allocation");
  }
};

inline float dot(const float* a, const float* b, std::int64_t count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

inline void require_workspace(const void* address, std::size_t bytes) {
  require(bytes == 0 || Machine::get().holds(Machine::Place::device, address, bytes),
          "the workspace must be as large as was said");
}

}  // namespace infer::test::simulated
