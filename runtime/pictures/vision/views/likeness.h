// Cheap tests of whether a view would tell the model anything new. They take glimpses: views that
// have been resized to one size.
#pragma once

#include "pictures/media/picture.h"

namespace infer {

/// Whether they differ by no more than noise, or than a patch too small to make out.
bool is_same(const Picture& a, const Picture& b);

/// Whether `copy` is a smaller copy of a picture, perhaps between bars. The ratios are those of the
/// width to the height before resizing.
bool is_small_copy(const Picture& copy, double copy_ratio, const Picture& original, double ratio);

}  // namespace infer
