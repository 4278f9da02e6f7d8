// EXIF orientation: a number from 1 to 8 that says how the stored pixels are turned or mirrored.
#pragma once

#include <cstddef>
#include <span>

#include "image/picture.h"

namespace infer {

inline constexpr int upright = 1;

constexpr bool swaps_axes(int orientation) { return orientation >= 5; }

/// Reads the tag from EXIF data, which starts with a TIFF header. As in a viewer, data that is
/// damaged or says nothing means `upright`.
int exif_orientation(std::span<const std::byte> exif);

Picture turn_upright(Picture picture, int orientation);

}  // namespace infer
