// Plain evaluation on tensors of real numbers, stored as floats or as quantised bytes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engine/ops/axes.h"
#include "engine/ops/operator.h"

namespace infer::ops {

/// The level nearest to `x`, clamped to the range of `quantization`. NaN passes through.
inline float level_of(float x, Quantization quantization) {
  const auto lowest = static_cast<float>(-quantization.zero);
  return std::nearbyint(std::min(std::max(x / quantization.scale, lowest), lowest + 255));
}

inline std::uint8_t byte_of(float x, Quantization quantization) {
  return static_cast<std::uint8_t>(
      std::isnan(x) ? 0 : static_cast<int>(level_of(x, quantization)) + quantization.zero);
}

/// Reads and writes the elements of one type as the numbers that they stand for.
class Reals {
 public:
  explicit Reals(const TensorType& type) : quantization_(type.quantization), scales_(type.scales) {
    if (type.scales)
      run_ = count_between(type.shape, type.scales->axis + 1, std::ssize(type.shape));
  }

  [[nodiscard]] float load(const void* array, int64_t index) const {
    if (quantization_) {
      return quantization_->scale *
             static_cast<float>(static_cast<const std::uint8_t*>(array)[index] -
                                quantization_->zero);
    }
    if (!scales_) return static_cast<const float*>(array)[index];
    return scales_->real(static_cast<const std::int8_t*>(array)[index],
                         index / run_ % std::ssize(scales_->values));
  }

  /// Does not support int8 weights.
  void store(void* array, int64_t index, float value) const {
    if (quantization_) {
      static_cast<std::uint8_t*>(array)[index] = byte_of(value, *quantization_);
    } else {
      static_cast<float*>(array)[index] = value;
    }
  }

 private:
  std::optional<Quantization> quantization_;
  std::optional<AxisScales> scales_;
  int64_t run_ = 1;  ///< Consecutive elements that share a scale.
};

}  // namespace infer::ops
