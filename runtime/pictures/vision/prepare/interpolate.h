// Bilinear resizing without antialiasing: each pixel comes from the four nearest to its centre,
// however far the picture shrinks. The picture must be at its full size.
#pragma once

#include <vector>

#include "pictures/vision/prepare/resize.h"

namespace infer {

/// Gives exactly the pixels of OpenCV's INTER_LINEAR.
Picture interpolate_as_opencv(const PictureView& picture, Scaling x, Scaling y);

/// Returns unrounded levels, laid out as in a Picture. With `align_corners`, the centres of the
/// corner pixels of the two pictures coincide, and not their outer edges.
std::vector<float> interpolate(const PictureView& picture, Scaling x, Scaling y,
                               bool align_corners);

}  // namespace infer
