// Carries a picture's alpha past a model that sees only colours.
#pragma once

#include "infer/image.h"
#include "infer/picture.h"
#include "pictures/media/picture.h"

namespace infer {

/// A copy of RGBA or BGRA pixels, with their alpha.
Picture picture_of(const Pixels& pixels);

/// `colours` with the alpha of `original`, which is resized to cover them.
Image with_alpha_of(const Picture& original, const Image& colours, const PictureLimits& limits);

}  // namespace infer
