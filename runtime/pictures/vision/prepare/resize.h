#pragma once

#include "infer/preprocessing.h"
#include "pictures/media/picture_view.h"

namespace infer {

/// One axis of a resize: its new length, and the part of that to keep.
struct Scaling {
  int64_t length = 0;
  Range kept;
  /// If more than the picture's length, its last pixel counts as repeated up to this one.
  int64_t padded_length = 0;
};

/// The very pixels that Pillow 12 gives for `resize` and then `crop`, since that is what most
/// models were trained on. Only the kept ones are computed. A picture that its decoder shrank is
/// sampled where the full-size one would be. The filter is one of Pillow's.
Picture resize(const PictureView& picture, Scaling x, Scaling y, Preprocessing::Filter filter);

}  // namespace infer
