// From the values that a tensor takes to its scale and zero point.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/quantization.h"

namespace infer::quantize {

/// It always holds zero, which padding needs.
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

  /// The quantization within the range on which rounding and clipping cost the least squared error.
  [[nodiscard]] Quantization best_quantization() const;

 private:
  [[nodiscard]] double error_within(Range kept) const;

  Range range_;
  std::vector<std::uint64_t> counts_;  // Without the zeros, which every quantization holds exactly.
};

}  // namespace infer::quantize
