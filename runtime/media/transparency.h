// Transparent pixels are shown over white. Laying one colour over another is associative, so even
// an animation needs no alpha channel in its canvas.
#pragma once

#include <algorithm>
#include <cstdint>

namespace infer {

enum class Backdrop { white, canvas };

inline std::uint8_t blend(int level, int alpha, int under) {
  return static_cast<std::uint8_t>((level * alpha + under * (255 - alpha) + 127) / 255);
}

/// Lays a row of RGBA pixels, not premultiplied, over the backdrop and into the canvas's row `rgb`.
inline void lay_over(Backdrop backdrop, const std::uint8_t* rgba, std::int64_t pixels,
                     std::uint8_t* rgb) {
  for (; pixels > 0; --pixels, rgba += 4, rgb += 3) {
    if (rgba[3] == 255) {
      std::copy_n(rgba, 3, rgb);
      continue;
    }
    for (int c = 0; c < 3; ++c) {
      rgb[c] = blend(rgba[c], rgba[3], backdrop == Backdrop::white ? 255 : rgb[c]);
    }
  }
}

/// The same over white, for pixels that are already multiplied by their alpha.
inline void lay_premultiplied_over_white(const std::uint8_t* rgba, std::int64_t pixels,
                                         std::uint8_t* rgb) {
  for (; pixels > 0; --pixels, rgba += 4, rgb += 3) {
    for (int c = 0; c < 3; ++c) {
      rgb[c] = static_cast<std::uint8_t>(std::min(rgba[c] + 255 - rgba[3], 255));
    }
  }
}

}  // namespace infer
