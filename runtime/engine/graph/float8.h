// infer holds no float8 tensors. A float32 holds every float8 value exactly, so it stands in.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

namespace infer {

/// One of ONNX's four formats of a sign, an exponent and a mantissa in 8 bits.
struct Float8 {
  int mantissa_bits;
  int bias;
  float largest;  ///< The largest finite value. Codes beyond it are infinity or NaN.
  bool has_infinity;
  bool has_minus_zero;  ///< If not, the code of minus zero is NaN.

  /// The format behind one of ONNX's type numbers, if that is a float8.
  static std::optional<Float8> from_onnx(std::int64_t number) {
    switch (number) {
      case 17: return Float8{3, 7, 448, false, true};      // E4M3FN
      case 18: return Float8{3, 8, 240, false, false};     // E4M3FNUZ
      case 19: return Float8{2, 15, 57344, true, true};    // E5M2
      case 20: return Float8{2, 16, 57344, false, false};  // E5M2FNUZ
      default: return std::nullopt;
    }
  }

  [[nodiscard]] float decode(std::uint8_t code) const {
    const int one = 1 << mantissa_bits;
    const int exponent = code % 128 / one;
    const int mantissa = code % one;
    float size = std::ldexp(static_cast<float>(exponent > 0 ? one + mantissa : mantissa),
                            std::max(exponent, 1) - bias - mantissa_bits);
    if (size > largest) size = has_infinity && mantissa == 0 ? HUGE_VALF : NAN;
    if (code == 128 && !has_minus_zero) size = NAN;
    return code < 128 ? size : -size;
  }

  /// A function that gives the format's nearest value to a float. Ties go to the even value. Beyond
  /// `largest` it gives `largest` if it `saturates`, and otherwise infinity or NaN.
  [[nodiscard]] auto rounding(bool saturates) const {
    return [limit = largest, least_normal = std::ldexp(1.0F, 1 - bias),
            to_shifter = std::ldexp(1.0F, std::numeric_limits<float>::digits - 1 - mantissa_bits),
            overflow = saturates      ? largest
                       : has_infinity ? HUGE_VALF
                                      : NAN](float x) {
      constexpr std::uint32_t exponent_bits = 0x7F800000;
      const float size = std::min(std::abs(x), 2 * limit);
      const auto power = std::bit_cast<float>(std::bit_cast<std::uint32_t>(size) & exponent_bits);
      // The last bit of the shifter is worth one step of the format, so adding it rounds.
      const float shifter = std::max(power, least_normal) * to_shifter;
      const float rounded = (size + shifter) - shifter;
      return std::copysign(rounded > limit ? overflow : rounded, x);
    };
  }
};

}  // namespace infer
