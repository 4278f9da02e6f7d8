// From a file's own colours to sRGB, through Little CMS.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pictures/media/picture.h"

namespace infer {

/// What a picture's levels stand for. By default, sRGB.
struct ColourSpace {
  enum class Curve { srgb, power, pq, hlg };
  /// The x and y of white, red, green and blue.
  using Chromaticities = std::array<double, 8>;

  /// By the code points of ITU-T H.273.
  static ColourSpace from_codes(int primaries, int transfer);

  static bool are_codes_defined(int primaries, int transfer);

  [[nodiscard]] bool is_hdr() const { return curve == Curve::pq || curve == Curve::hlg; }
  bool operator==(const ColourSpace&) const = default;

  std::string profile{};  ///< ICC. It takes the place of the next three, unless they say HDR.
  std::optional<Chromaticities> primaries{};
  Curve curve = Curve::srgb;
  double exponent = 1;  ///< Of `power`.
  /// The picture holds the complements of cyan, magenta and yellow, and that of black as its alpha.
  bool has_inks = false;
  std::string_view
      table{};  ///< The tag of the profile's table to use, if not the browsers' choice.
};

/// The other ways to read a colour space that describes itself twice. Empty for most.
std::vector<ColourSpace> rivals_of(const ColourSpace& colours);

/// Nothing if that would change no level, or if the profile is damaged or for other channels, as
/// browsers then ignore it. HDR's reference white of 203 nits becomes nearly white.
std::optional<Picture> to_srgb(const Picture& picture, const ColourSpace& colours);

/// The picture as a reader without colour management shows it.
Picture without_profile(Picture picture, const ColourSpace& colours);

/// Loads Little CMS ahead of the first profile.
void load_colour_library();

}  // namespace infer
