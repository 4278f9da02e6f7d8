// What the files that launch our kernels share.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/device.h"
#include "cuda/element.h"
#include "cuda/kernels/kernel.h"

namespace infer::cuda {

inline Enqueue launching(const Kernel& kernel) {
  return [kernel](const Queue& queue) { check(launch(kernel, queue.stream), "launch a kernel"); };
}

template <typename T>
T* as(void* address, int64_t offset = 0) {
  return static_cast<T*>(address) + offset;
}

template <typename T>
Output<T> output_at(Elements elements, void* address, int64_t offset = 0) {
  return {as<T>(address, offset), elements.alarm};
}

/// Whether these arrays can be walked in whole packs, given the sizes that offsets are made of.
template <typename T>
bool in_packs(std::initializer_list<const void*> arrays, std::initializer_list<int64_t> sizes) {
  const auto is_aligned = [](const void* array) {
    return reinterpret_cast<std::uintptr_t>(array) % (widest<T> * sizeof(T)) == 0;
  };
  return std::ranges::all_of(arrays, is_aligned) &&
         std::ranges::all_of(sizes, [](int64_t size) { return size % widest<T> == 0; });
}

/// The kernel from `make.operator()<T, N>()`, where N is one or, if `fits(T{})`, the widest.
template <typename Fits, typename Make>
Enqueue widest_kernel(Elements elements, const Fits& fits, const Make& make) {
  return with_element(elements.precision, [&]<typename T>(T zero) {
    return fits(zero) ? make.template operator()<T, widest<T>>() : make.template operator()<T, 1>();
  });
}

}  // namespace infer::cuda
