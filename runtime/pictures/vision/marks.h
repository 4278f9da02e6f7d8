// What is painted on a copy of a picture.
#pragma once

#include "infer/predictor.h"

namespace infer {

/// A frame, upright, in sRGB and over white.
Image as_shown(PictureReader& picture, int frame);

/// The first detection lies on top.
void outline_all(Image& image, std::span<const Detection> detections);

/// Replaces the box with a blend of nine coarse colours, from which nothing can be recovered.
void blur(Image& image, Box box);

}  // namespace infer
