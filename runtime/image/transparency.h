// Transparent pixels are shown over white. Laying one colour over another is associative, so even
// an animation needs no alpha channel in its canvas.
#pragma once

#include <cstdint>

namespace infer {

enum class Backdrop { white, canvas };

/// Lays a row of RGBA pixels, not premultiplied, over the backdrop and into the canvas's row `rgb`.
inline void lay_over(Backdrop backdrop, const std::uint8_t* rgba, std::int64_t pixels,
                     std::uint8_t* rgb) {
  for (; pixels > 0; --pixels, rgba += 4, rgb += 3) {
    for (int c = 0; c < 3; ++c) {
      const int under = backdrop == Backdrop::white ? 255 : rgb[c];
      rgb[c] = static_cast<std::uint8_t>((rgba[c] * rgba[3] + under * (255 - rgba[3]) + 127) / 255);
    }
  }
}

/// A level that is already multiplied by its alpha, over white.
inline std::uint8_t premultiplied_over_white(unsigned level, unsigned alpha) {
  return static_cast<std::uint8_t>(level < alpha ? level + 255 - alpha : 255);
}

}  // namespace infer
