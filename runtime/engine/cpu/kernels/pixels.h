// Feature maps of any element type, and how a layer's sums reach one. Plain data.
#pragma once

#include <cstddef>

#include "base/arithmetic.h"
#include "engine/graph/activation.h"

namespace infer::cpu {

enum class Element {
  float32,
  level,  ///< A float that holds a quantised value less its zero point.
  int16,  ///< A float that has been scaled and rounded. Only staged rows and filters have it.
  byte,   ///< A quantised value: unsigned in a map, and signed in a filter.
  sum,  ///< A sum of int16 products in 32 bits, which skips the scales, the bias and the epilogue.
};

/// Products take their inputs and weights a word at a time: a float, two int16 or four bytes.
inline constexpr int64_t word_bytes = 4;

[[gnu::always_inline]] constexpr int64_t size_of(Element element) {
  return element == Element::byte ? 1 : element == Element::int16 ? 2 : word_bytes;
}
[[gnu::always_inline]] constexpr int64_t in_a_word(Element element) {
  return word_bytes / size_of(element);
}

/// A view of a channels-last map. Each pixel is a contiguous run of channels, and starts `stride`
/// bytes after the one before. The stride is more than the channels take where the map lives inside
/// a concatenation. The view has no size: the work gives that.
template <typename Byte>
struct Pixels {
  Byte* data = nullptr;  ///< Null for a map that is absent.
  int64_t stride = 0;    ///< In bytes.
  Element element = Element::float32;

  [[nodiscard, gnu::always_inline]] Pixels from(int64_t pixel, int64_t channel = 0) const {
    return {data != nullptr ? data + pixel * stride + channel * size_of(element) : nullptr, stride,
            element};
  }
};
using Source = Pixels<const std::byte>;
using Target = Pixels<std::byte>;

/// `pitch` is the distance between pixels, in elements.
[[gnu::always_inline]] inline Source source(const void* data, int64_t pitch,
                                            Element element = Element::float32) {
  return {static_cast<const std::byte*>(data), pitch * size_of(element), element};
}
[[gnu::always_inline]] inline Target target(void* data, int64_t pitch,
                                            Element element = Element::float32) {
  return {static_cast<std::byte*>(data), pitch * size_of(element), element};
}

/// A quantised layer's batch norm: each sum is rounded to an integer from `lowest` to `lowest +
/// 255`, multiplied by its channel's scale, and moved by its channel's shift.
struct BatchNorm {
  const float* scales = nullptr;  ///< Null for no norm. Padded, so any vector load is safe.
  int64_t to_shift = 0;           ///< From a channel's scale to its shift.
  float lowest = 0;

  [[nodiscard, gnu::always_inline]] BatchNorm from(int64_t channel) const {
    return {scales != nullptr ? scales + channel : nullptr, to_shift, lowest};
  }
};

/// What a quantised layer then does to each sum `v`, besides its activation. Lowering chooses the
/// units of `v` so that the usual layer has little to do.
struct Requantization {
  /// First, if this is set, `v` is rounded to an integer from `lowest` to `highest`.
  bool rounds = false;
  float lowest = 0;
  float highest = 0;
  /// Then, if `rounds` is set or there is a residual, `v` becomes `v * step + offset + residual *
  /// residual_step`.
  float step = 1;
  float offset = 0;
  float residual_step = 1;
  /// An activation other than a clip gives real values, which this turns into levels.
  float levels_in_one = 1;
  int zero = 0;  ///< The byte that stands for level 0 in the output.
};

/// `output = activation(sums + residual)`.
struct Epilogue {
  Target output;
  Source residual{};
  Activation activation{};
  Requantization requantization{};
  BatchNorm norm{};

  [[nodiscard, gnu::always_inline]] Epilogue from(int64_t pixel, int64_t channel = 0) const {
    return {output.from(pixel, channel), residual.from(pixel, channel), activation, requantization,
            norm.from(channel)};
  }
};

}  // namespace infer::cpu
