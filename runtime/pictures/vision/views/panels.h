// The pictures within a picture: the cells of a collage, an inset, or a photo in a frame, under a
// caption or in a screenshot. Each is an upright rectangle whose sides are seams or borders.
#pragma once

#include <vector>

#include "pictures/media/picture_view.h"

namespace infer {

struct Panel {
  Area area;  ///< In the pixels of the picture at its full size.
  /// A model would learn nothing from this panel: it fills most of a larger view, its own panels
  /// cover it, or it is a second guess at another's sides. A hash needs the exact sides.
  bool is_only_for_hashes = false;
};

/// The largest come first, and their number is bounded. Most photos have none.
std::vector<Panel> panels_in(const PictureView& picture);

/// Whether each covers most of the other, so that a model would see the same in both.
bool is_much_the_same(Area one, Area other);

}  // namespace infer
