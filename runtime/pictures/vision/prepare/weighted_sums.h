// The two passes of a resize. They work in integers, so every instruction set gives the same bytes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pictures/media/picture_view.h"

namespace infer {

/// Of a 32-bit sum, 8 bits are for the pixel's level, and 2 for the sign and overshoot.
inline constexpr int weight_fraction_bits = 22;
inline constexpr std::int32_t unit_weight = 1 << weight_fraction_bits;

/// One output position: a weighted sum of the source positions from `first` on.
struct Sample {
  int64_t first;
  std::vector<std::int32_t> weights;
};
using Samples = std::vector<Sample>;

/// The source positions that `samples` read. No sample may start or end before the previous sample
/// does.
inline Range reach_of(std::span<const Sample> samples) {
  return {samples.front().first, samples.back().first + std::ssize(samples.back().weights)};
}

/// A column for each sample, from these rows of the source.
Picture sum_across(const PictureView& source, const Samples& samples, Range rows);

/// A row for each sample, from these columns of the source.
Picture sum_down(const PictureView& source, const Samples& samples, Range columns);

}  // namespace infer
