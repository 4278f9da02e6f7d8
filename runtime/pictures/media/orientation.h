// EXIF orientation: a number from 1 to 8 that says how the stored pixels are turned or mirrored.
#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string_view>

#include "pictures/media/picture.h"

namespace infer {

inline constexpr int upright = 1;

constexpr bool swaps_axes(int orientation) { return orientation >= 5; }

constexpr int inverse(int orientation) {
  return orientation == 6 || orientation == 8 ? 14 - orientation : orientation;
}

/// What a file's EXIF data says, where it may come twice, or where browsers do not look.
class Orientations {
 public:
  void add(int orientation, bool is_seen_by_browsers);

  /// The first orientation that the file gives.
  [[nodiscard]] int chosen() const { return chosen_.value_or(upright); }
  /// The orientations in which other readers show the picture.
  [[nodiscard]] const std::set<int>& others() const { return others_; }

 private:
  std::optional<int> chosen_;
  std::set<int> others_;
};

/// A JPEG's EXIF data starts with this, and so does that of some other files.
inline constexpr std::string_view exif_prefix("Exif\0\0", 6);

/// Reads the tag from EXIF data: a TIFF header, perhaps after the prefix. As in a viewer, data that
/// is damaged or says nothing means `upright`.
int exif_orientation(std::span<const std::byte> exif);

/// The JPEG that such data holds as a thumbnail, or nothing.
std::span<const std::byte> exif_thumbnail(std::span<const std::byte> exif);

Picture turn_upright(Picture picture, int orientation);

}  // namespace infer
