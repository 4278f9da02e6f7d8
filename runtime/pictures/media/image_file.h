#pragma once

#include "infer/image.h"
#include "pictures/media/picture_view.h"

namespace infer {

Image to_image(const PictureView& picture);

/// Bright, and far from those of the neighbouring indices.
Colour colour_of_class(int index);

}  // namespace infer
