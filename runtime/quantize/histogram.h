// From the values that a tensor takes to its scale and zero point.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/quantization.h"

namespace infer::quantize {

/// A range of values. It always includes zero, which padding needs.
struct Range {
  float low = 0;
  float high = 0;

  void include(Range other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

class Histogram {
 public:
  /// Values outside `range` count as its ends.
  explicit Histogram(Range range);

  /// The values must be finite.
  void add(std::span<const float> values);

  /// Adds the counts of a histogram of the same range.
  void merge(const Histogram& other);

  /// The scale and zero point that minimise the squared error from rounding and clipping.
  [[nodiscard]] Quantization best_quantization() const;

 private:
  [[nodiscard]] double error_within(Range kept) const;

  Range range_;
  std::vector<std::uint64_t> counts_;  // Zeros are not counted: they always quantise exactly.
};

}  // namespace infer::quantize
