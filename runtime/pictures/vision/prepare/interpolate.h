// Bilinear resizing without antialiasing: each pixel comes from the four nearest to its centre,
// however far the picture shrinks. The picture must be at its full size.
#pragma once

#include <vector>

#include "pictures/vision/prepare/resize.h"

namespace infer {

/// The very pixels of OpenCV's INTER_LINEAR.
Picture interpolate_as_opencv(const PictureView& picture, Scaling x, Scaling y);

/// Levels that are not rounded, laid out as a picture's. With aligned corners, the first and last
/// pixels of the two pictures coincide, and not their edges.
std::vector<float> interpolate(const PictureView& picture, Scaling x, Scaling y,
                               bool align_corners);

}  // namespace infer
