// What the files that launch our kernels share.
#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/cuda/element.h"
#include "engine/cuda/launcher.h"
#include "engine/cuda/queue.h"

namespace infer::cuda {

/// `place(body, queue)` fills in the addresses that only the queue knows.
template <typename Body, typename Place>
Launches launching(const Body& body, const Place& place) {
  return {{[body, place](const Queue& queue) {
    Body placed = body;
    place(placed, queue);
    queue.launcher->launch(placed, queue.stream);
  }}};
}

template <typename Body>
Launches launching(const Body& body) {
  return {{[body](const Queue& queue) { queue.launcher->launch(body, queue.stream); }}};
}

template <typename T>
T* as(void* address, int64_t offset = 0) {
  return static_cast<T*>(address) + offset;
}

template <typename T>
Output<T> output_at(Elements elements, void* address, int64_t offset = 0) {
  return {as<T>(address, offset), elements.alarm};
}

inline Slide slide_of(const Axis& axis) {
  // Throws if the farthest tap is past the limit.
  narrow(axis.pad_before + axis.input + axis.pad_after + 4 * axis.stride);
  return {narrow(axis.input),    narrow(axis.output),   narrow(axis.kernel),
          narrow(axis.stride),   narrow(axis.dilation), narrow(axis.pad_before),
          narrow(axis.pad_after)};
}

template <typename T, typename Work>
Window<T> window_of(Elements elements, const Work& work, int64_t packs, void* input, void* output) {
  return {as<T>(input),  output_at<T>(elements, output), slide_of(work.y),         slide_of(work.x),
          narrow(packs), narrow(work.input_pitch),       narrow(work.output_pitch)};
}

/// Whether the arrays are aligned to the widest pack, and all `sizes` are multiples of it.
template <typename T>
bool in_packs(std::initializer_list<const void*> arrays, std::initializer_list<int64_t> sizes) {
  const auto is_aligned = [](const void* array) {
    return reinterpret_cast<std::uintptr_t>(array) % (widest<T> * sizeof(T)) == 0;
  };
  return std::ranges::all_of(arrays, is_aligned) &&
         std::ranges::all_of(sizes, [](int64_t size) { return size % widest<T> == 0; });
}

/// Returns `make.operator()<T, N>()`. N is the widest pack if `fits(T{})`, and otherwise 1.
template <typename Fits, typename Make>
auto widest_kernel(Elements elements, const Fits& fits, const Make& make) {
  return with_element(elements.precision, [&]<typename T>(T zero) {
    return fits(zero) ? make.template operator()<T, widest<T>>() : make.template operator()<T, 1>();
  });
}

}  // namespace infer::cuda
