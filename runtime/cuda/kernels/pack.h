// What all kernels share.
//
// A kernel is plain data with a count of `threads` and a body, `operator()(thread)`. No body uses
// shared memory or a barrier, so a host can run it in a loop, which is how the tests check it.
// Tensors hold floats or halves, arithmetic is in floats, and indices fit an int.
#pragma once

#include <cuda_fp16.h>

#include <cmath>

#ifdef __CUDACC__
#define INFER_KERNEL __host__ __device__ __forceinline__
#else
#define INFER_KERNEL inline
#endif

#ifdef __CUDA_ARCH__
#define INFER_UNROLL _Pragma("unroll")
#else
#define INFER_UNROLL
#endif

namespace infer::cuda {

using Half = __half;

inline constexpr int warp_size = 32;

/// The elements in the widest load, which is of 16 bytes.
template <typename T>
inline constexpr int widest = 16 / sizeof(T);

/// `N` neighbouring elements, in registers.
template <int N>
struct Pack {
  float lanes[N];

  /// The pack of `value(0)` to `value(N - 1)`.
  template <typename Value>
  static INFER_KERNEL Pack of(const Value& value) {
    Pack pack;
    INFER_UNROLL
    for (int i = 0; i < N; ++i) pack.lanes[i] = value(i);
    return pack;
  }

  static INFER_KERNEL Pack all(float value) {
    return of([&](int) { return value; });
  }

  template <typename Function>
  INFER_KERNEL Pack map(const Function& function) const {
    return of([&](int i) { return function(lanes[i]); });
  }

  template <typename Function>
  INFER_KERNEL Pack zip(const Pack& other, const Function& function) const {
    return of([&](int i) { return function(lanes[i], other.lanes[i]); });
  }

  INFER_KERNEL Pack operator+(const Pack& other) const {
    return zip(other, [](float a, float b) { return a + b; });
  }
  INFER_KERNEL Pack operator*(const Pack& other) const {
    return zip(other, [](float a, float b) { return a * b; });
  }
};

/// `N` elements that move in one instruction, from an address that is a multiple of their size.
template <typename T, int N>
struct alignas(sizeof(T) * N) Aligned {
  T elements[N];
};

template <int N, typename T>
INFER_KERNEL Aligned<T, N>& aligned(const T* address) {
#ifndef __CUDA_ARCH__
  // A GPU kills the context for this. A host would forgive it, and hide it from the tests.
  if (reinterpret_cast<std::size_t>(address) % sizeof(Aligned<T, N>) != 0) __builtin_trap();
#endif
  return *reinterpret_cast<Aligned<T, N>*>(const_cast<T*>(address));
}

template <int N, typename T>
INFER_KERNEL Pack<N> load(const T* address) {
  const Aligned<T, N> stored = aligned<N>(address);
  return Pack<N>::of([&](int i) { return static_cast<float>(stored.elements[i]); });
}

/// Only a stride of one needs an aligned address.
template <int N, typename T>
INFER_KERNEL Pack<N> load(const T* address, int stride) {
  if (stride == 1) return load<N>(address);
  return Pack<N>::of([&](int i) {
    const int offset = i * stride;
    return static_cast<float>(address[offset]);
  });
}

template <int N, typename T>
INFER_KERNEL void store(T* address, const Pack<N>& pack) {
  Aligned<T, N> stored;
  INFER_UNROLL
  for (int i = 0; i < N; ++i) stored.elements[i] = static_cast<T>(pack.lanes[i]);
  aligned<N>(address) = stored;
}

/// Returns `index % length`, and leaves the quotient in `index`.
INFER_KERNEL int peel(int& index, int length) {
  const auto whole = static_cast<unsigned>(index);  // Unsigned division is the cheaper one.
  index = static_cast<int>(whole / static_cast<unsigned>(length));
  return static_cast<int>(whole) - index * length;
}

// Unlike fminf and fmaxf, these keep a NaN.
INFER_KERNEL float at_most(float x, float high) { return x > high ? high : x; }
INFER_KERNEL float clip(float x, float low, float high) { return at_most(x < low ? low : x, high); }
INFER_KERNEL float larger(float a, float b) { return b > a || std::isnan(b) ? b : a; }
INFER_KERNEL float smaller(float a, float b) { return b < a || std::isnan(b) ? b : a; }

/// Merges `part(0)` to `part(Team - 1)`, and gives every member of the team the result. A team is
/// one thread or one warp. On a GPU each member computes its own part, and all must take part.
template <int Team, typename Part, typename Merge>
INFER_KERNEL auto reduce([[maybe_unused]] int member, const Part& part, const Merge& merge) {
#ifdef __CUDA_ARCH__
  auto pack = part(member);
  INFER_UNROLL
  for (int distance = Team / 2; distance > 0; distance /= 2) {
    pack = pack.map([&](float x) { return merge(x, __shfl_xor_sync(~0U, x, distance)); });
  }
#else
  auto pack = part(0);
  for (int other = 1; other < Team; ++other) pack = pack.zip(part(other), merge);
#endif
  return pack;
}

}  // namespace infer::cuda
