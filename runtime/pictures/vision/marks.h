// What is painted on a copy of a picture.
#pragma once

#include "infer/predictor.h"

namespace infer {

/// The first frame, upright, in sRGB and over white.
Image as_shown(PictureReader& picture);

/// Leaves of the box no more than nine coarse colours, from which nothing can be recovered.
void blur(Image& image, Box box);

}  // namespace infer
