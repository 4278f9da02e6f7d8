#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "infer/picture.h"

namespace infer {

// In hexadecimal, as sha256sum prints it. PictureReader has the same.
INFER_API std::string sha256(Bytes bytes);
/// Throws unless it is a regular file within the limit.
INFER_API std::string sha256_of_file(const std::filesystem::path& path,
                                     const PictureLimits& limits = {});

/// The perceptual hash PDQ. Those of a picture and its copies differ in at most 31 of 256 bits.
struct Pdq {
  std::string hash{};  ///< In hexadecimal.
  int quality = 0;     ///< From 0 to 100. Under 50 the picture is too plain for its hash to tell.
};

/// Of the first frame, upright and over white.
INFER_API Pdq pdq(PictureReader& picture);

struct Scene {
  Pdq pdq{};
  int frame = 0;
  double seconds = 0;  ///< From the start until that frame is shown.
};

/// The first frame, and each later frame that looks like none of those before it, unless it is too
/// plain to match. Together they let a block list stop any part of a video or an animation.
INFER_API std::vector<Scene> scenes(PictureReader& picture);

}  // namespace infer
