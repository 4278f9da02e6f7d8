// Cheap tests of whether a view would tell the model anything new. They take glimpses: views that
// have been resized to one size.
#pragma once

#include "pictures/media/picture.h"

namespace infer {

/// Whether two glimpses differ only by noise, or in a patch too small to make out.
bool is_same(const Picture& a, const Picture& b);

/// Whether `copy` is a smaller copy of `original`, perhaps letterboxed. The ratios are width over
/// height, before the resize to a glimpse.
bool is_small_copy(const Picture& copy, double copy_ratio, const Picture& original, double ratio);

}  // namespace infer
