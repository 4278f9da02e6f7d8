// EXIF orientation: a number from 1 to 8 that says how the stored pixels are turned or mirrored.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "media/picture.h"

namespace infer {

inline constexpr int upright = 1;

constexpr bool swaps_axes(int orientation) { return orientation >= 5; }

/// A JPEG's EXIF data starts with this, and so does that of some other files.
inline constexpr std::string_view exif_prefix("Exif\0\0", 6);

/// Reads the tag from EXIF data: a TIFF header, perhaps after the prefix. As in a viewer, data that
/// is damaged or says nothing means `upright`.
int exif_orientation(std::span<const std::byte> exif);

Picture turn_upright(Picture picture, int orientation);

}  // namespace infer
