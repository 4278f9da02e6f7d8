#include "infer/hashes.h"

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "pictures/media/byte_source.h"
#include "pictures/media/frame_source.h"
#include "pictures/vision/pdq.h"

namespace infer {

std::string sha256(Bytes bytes) {
  return guarded([&] { return sha256_of(bytes); });
}

std::string sha256_of_file(const std::filesystem::path& path, const PictureLimits& limits) {
  return about(path, [&] {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    if (error) fail(ErrorCode::io_error, "cannot read: {}", error.message());
    if (size > limits.file_bytes) fail_file_limit(limits);
    return sha256_of(path);
  });
}

Pdq pdq(PictureReader& picture) {
  return guarded([&] {
    const PdqHashes hashes = pdq_hashes(FrameSource::of(picture).pick(0, {}));
    return Pdq{to_text(hashes.orientations[0]), hashes.quality};
  });
}

std::vector<Scene> scenes(PictureReader& picture) {
  // Half of the distance at which a list matches. The other half is left for what re-encoding
  // changes.
  constexpr int most_distance = 16;
  constexpr Extent least_size{512, 512};
  std::vector found{Scene{pdq(picture)}};
  if (picture.frames() == 1 && !picture.is_video()) return found;
  return guarded([&] {
    std::vector known{*hash_from_text(found[0].pdq.hash)};
    FrameSource& source = FrameSource::of(picture);
    source.rewind({least_size, /*srgb=*/true});
    while (const std::optional<Frame> frame = source.next()) {
      if (frame->reading != Reading::usual) continue;
      const auto [orientations, quality] = pdq_hashes(frame->picture);
      const Hash256& hash = orientations[0];
      const auto is_near = [&](const Hash256& other) {
        return distance_between(hash, other, most_distance) <= most_distance;
      };
      if (quality < least_quality || std::ranges::any_of(known, is_near)) continue;
      known.push_back(hash);
      found.push_back({{to_text(hash), quality}, frame->index, frame->seconds});
    }
    return found;
  });
}

}  // namespace infer
