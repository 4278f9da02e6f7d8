#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "infer/picture.h"

namespace infer {

/// The SHA-256 in hexadecimal, as sha256sum prints it. See also PictureReader::sha256().
INFER_API std::string sha256(Bytes bytes);
/// The SHA-256 of a file. Throws unless `path` is a regular file within `limits.file_bytes`.
INFER_API std::string sha256_of_file(const std::filesystem::path& path,
                                     const PictureLimits& limits = {});

/// A PDQ perceptual hash. Two pictures count as copies of each other if their hashes differ in at
/// most 31 of the 256 bits.
struct Pdq {
  std::string hash{};  ///< In hexadecimal.
  int quality = 0;     ///< From 0 to 100. Under 50, the picture is too plain to match reliably.
};

/// The PDQ hash of the first frame, turned upright and composited over white.
INFER_API Pdq pdq(PictureReader& picture);

struct Scene {
  Pdq pdq{};
  int frame = 0;
  double seconds = 0;  ///< When the frame is shown, in seconds from the start.
};

/// Hashes the first frame, and each later frame that looks unlike every frame hashed so far. Later
/// frames that are too plain to match are skipped. Put all of these hashes on a block list to stop
/// any part of a video or an animation.
INFER_API std::vector<Scene> scenes(PictureReader& picture);

}  // namespace infer
