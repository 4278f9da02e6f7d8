// The type of a tensor's elements on the GPU, and the range of its indices.
#pragma once

#include "base/arithmetic.h"
#include "engine/cuda/kernels/pack.h"
#include "engine/gpu/fault.h"
#include "infer/model.h"

namespace infer::cuda {

/// Calls `visitor` with a zero of the element type for `precision`: Half or float.
template <typename Visitor>
decltype(auto) with_element(Precision precision, Visitor&& visitor) {
  if (precision == Precision::fp16) return visitor(Half{});
  return visitor(float{});
}

/// How one program's tensors are stored.
struct Elements {
  Precision precision = Precision::fp32;
  int* alarm = nullptr;  ///< A flag in GPU memory, set by a kernel that meets a non-finite value.
};

inline int64_t element_bytes(Precision precision) {
  return with_element(precision, [](auto zero) { return int64_t{sizeof zero}; });
}

/// A size or stride as kernels and cuBLAS take it. The limit leaves room to add two of them.
inline int narrow(int64_t value) {
  constexpr int64_t limit = int64_t{1} << 30U;
  if (value >= limit || value <= -limit) {
    gpu::fault(gpu::Fault::Kind::lasting, "a size of {} is past the GPU's limit of {}", value,
               limit);
  }
  return static_cast<int>(value);
}

}  // namespace infer::cuda
