// What all kernels share.
//
// A kernel is plain data with a count of `threads` and a body, `operator()(thread)`. Threads meet
// only in a Team, so a host can run a body in a loop, which is how the tests check it.
// Tensors hold floats or halves, arithmetic is in floats, and indices fit an int.
//
// A thread stalls not at a load but at the first use of what it loaded. So a body first fetches all
// that it can, and only then unpacks and computes: it waits for memory once, not once a load.
#pragma once

#include <cuda_fp16.h>

#include <cmath>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#define INFER_KERNEL __host__ __device__ __forceinline__
#else
#define INFER_KERNEL inline
#endif

#ifdef __CUDA_ARCH__
#define INFER_UNROLL _Pragma("unroll")
#define INFER_KEEP_LOOP _Pragma("unroll 1")
#else
#define INFER_UNROLL
#define INFER_KEEP_LOOP
#endif

namespace infer::cuda {

using Half = __half;

inline constexpr int warp_size = 32;
/// Enough threads to hide memory latency on the largest GPU.
inline constexpr int busy_threads = 1 << 16;
inline constexpr float largest_half = 65504;

/// A larger magnitude raises the alarm. For floats it leaves room for the sums of the next layers.
template <typename T>
inline constexpr float largest_watched = std::is_same_v<T, Half> ? largest_half : 0x1p64F;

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

  template <int Count>
  INFER_KERNEL Pack<Count> part(int first) const {
    return Pack<Count>::of([&](int i) { return lanes[first + i]; });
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

/// Halves are loaded in pairs, as registers hold them. Otherwise nvcc would split each pair right
/// after the load, which would stall the thread.
template <typename T, int N>
inline constexpr bool in_pairs = std::is_same_v<T, Half>&& N > 1;

/// `N` elements that move 16 bytes at a time, or in one instruction, from an aligned address.
template <typename T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Aligned {
  std::conditional_t<in_pairs<T, N>, unsigned, T> words[in_pairs<T, N> ? N / 2 : N];
};

template <int N, typename T>
INFER_KERNEL Aligned<T, N>& aligned(const T* address) {
#ifndef __CUDA_ARCH__
  // On a GPU a misaligned access kills the context. Trap on the host too, so that tests catch it.
  if (reinterpret_cast<std::size_t>(address) % alignof(Aligned<T, N>) != 0) __builtin_trap();
#endif
  return *reinterpret_cast<Aligned<T, N>*>(const_cast<T*>(address));
}

/// Loads `N` elements without converting them. Unless `wanted`, returns zeros and reads no memory.
template <int N, typename T>
INFER_KERNEL Aligned<T, N> fetch(const T* array, int offset, bool wanted = true) {
  Aligned<T, N> fetched{};
  if (wanted) fetched = aligned<N>(array + offset);
  return fetched;
}

template <int N, typename T>
INFER_KERNEL Pack<N> unpack(const Aligned<T, N>& fetched) {
  return Pack<N>::of([&](int i) {
    if constexpr (in_pairs<T, N>) {
      __half2 pair;
      memcpy(static_cast<void*>(&pair), &fetched.words[i / 2], sizeof pair);
      return i % 2 == 0 ? __low2float(pair) : __high2float(pair);
    } else {
      return static_cast<float>(fetched.words[i]);
    }
  });
}

template <int N, typename T>
INFER_KERNEL Pack<N> load(const T* address) {
  return unpack(fetch<N>(address, 0));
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
  for (int i = 0; i < (in_pairs<T, N> ? N / 2 : N); ++i) {
    if constexpr (in_pairs<T, N>) {
      const __half2 pair = __floats2half2_rn(pack.lanes[2 * i], pack.lanes[2 * i + 1]);
      memcpy(&stored.words[i], static_cast<const void*>(&pair), sizeof pair);
    } else {
      stored.words[i] = static_cast<T>(pack.lanes[i]);
    }
  }
  aligned<N>(address) = stored;
}

/// Raises `alarm` if a lane is NaN or too large.
template <typename T, int N>
INFER_KERNEL void watch(int* alarm, const Pack<N>& pack) {
  bool fits = true;
  INFER_UNROLL
  for (int i = 0; i < N; ++i) fits &= fabsf(pack.lanes[i]) <= largest_watched<T>;
  if (!fits) *alarm = 1;
}

/// A kernel's output array. Stores of halves are checked for overflow, which real networks reach.
template <typename T>
struct Output {
  T* array;
  int* alarm;

  template <int N>
  INFER_KERNEL void check(const Pack<N>& pack) const {
    if constexpr (std::is_same_v<T, Half>) watch<T>(alarm, pack);
  }

  template <int N>
  INFER_KERNEL void put(int offset, const Pack<N>& pack) const {
    check(pack);
    store(array + offset, pack);
  }

  INFER_KERNEL void put(int offset, float value) const { put(offset, Pack<1>::all(value)); }
};

/// Returns `index % length`, and leaves the quotient in `index`.
INFER_KERNEL int peel(int& index, int length) {
  const auto whole = static_cast<unsigned>(index);  // Unsigned division is the cheaper one.
  index = static_cast<int>(whole / static_cast<unsigned>(length));
  return static_cast<int>(whole) - index * length;
}

/// Divides by a multiplication and a shift. That is exact for every dividend from 0 to 2^31 - 1.
struct Divisor {
  int value;
  unsigned multiplier;
  int shift;

  static Divisor of(int value) {
    int shift = 31;
    while ((1LL << (shift - 31)) < value) ++shift;
    return {value, static_cast<unsigned>(((1ULL << shift) + value - 1) / value), shift};
  }
};

INFER_KERNEL int peel(int& index, const Divisor& length) {
  const int whole = index;
  index = static_cast<int>(1ULL * static_cast<unsigned>(whole) * length.multiplier >> length.shift);
  return whole - index * length.value;
}

// Unlike fminf and fmaxf, these keep a NaN.
INFER_KERNEL float at_most(float x, float high) { return x > high ? high : x; }
INFER_KERNEL float clip(float x, float low, float high) { return at_most(x < low ? low : x, high); }
INFER_KERNEL float larger(float a, float b) { return b > a || std::isnan(b) ? b : a; }
INFER_KERNEL float smaller(float a, float b) { return b < a || std::isnan(b) ? b : a; }

}  // namespace infer::cuda
