#include "infer/hashes.h"

#include "base/digest.h"
#include "base/error.h"
#include "media/byte_source.h"
#include "media/frame_source.h"
#include "vision/pdq.h"

namespace infer {

std::string sha256(Bytes bytes) {
  return guarded([&] { return sha256_of(bytes); });
}

std::string sha256_of_file(const std::filesystem::path& path, const PictureLimits& limits) {
  return about(path.native(), [&] {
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

}  // namespace infer
