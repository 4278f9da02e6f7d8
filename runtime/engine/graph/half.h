// infer holds no float16 tensors: it widens them to float32 as it reads them.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

namespace infer {

inline float half_to_float(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16U;
  const std::uint32_t rest = (bits & 0x7FFFU) << 13U;
  const bool is_finite = (bits & 0x7C00U) != 0x7C00U;
  // The multiplication changes the exponent's bias from 15 to 127, and normalises subnormals.
  const std::uint32_t magnitude =
      is_finite ? std::bit_cast<std::uint32_t>(std::bit_cast<float>(rest) * 0x1p112F)
                : rest | 0x7F800000U;
  return std::bit_cast<float>(sign | magnitude);
}

/// Rounds to the nearest float16, with ties away from zero.
inline std::uint16_t float_to_half(float number) {
  const auto sign = (std::bit_cast<std::uint32_t>(number) >> 16U) & 0x8000U;
  const float magnitude = std::abs(number);
  const std::uint32_t rest =
      magnitude < 65520    ? (std::bit_cast<std::uint32_t>(magnitude * 0x1p-112F) + 0x1000U) >> 13U
      : std::isnan(number) ? 0x7E00U
                           : 0x7C00U;
  return static_cast<std::uint16_t>(sign | rest);
}

/// Converts float16 values to floats. `halves` is in native byte order, and need not be aligned.
inline void widen_halves(std::span<const std::byte> halves, float* floats) {
  for (std::size_t i = 0; i < halves.size() / 2; ++i) {
    floats[i] =
        half_to_float(std::bit_cast<std::uint16_t>(std::array{halves[2 * i], halves[2 * i + 1]}));
  }
}

}  // namespace infer
