#pragma once

#include "infer/preprocessing.h"
#include "pictures/media/picture_view.h"

namespace infer {

/// One axis of a resize: its new length, and the part of that to keep.
struct Scaling {
  int64_t length = 0;
  Range kept;
  /// If this is more than the picture's length, the last pixel is repeated up to this length.
  int64_t padded_length = 0;
};

/// Gives exactly the pixels of Pillow 12's `resize` and then `crop`, since most models were trained
/// on those. Only the kept pixels are computed. A picture that its decoder shrank is sampled at the
/// same positions as the full-size picture. `filter` must be one of Pillow's.
Picture resize(const PictureView& picture, Scaling x, Scaling y, Preprocessing::Filter filter);

}  // namespace infer
