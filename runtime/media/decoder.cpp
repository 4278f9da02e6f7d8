#include "media/decoder.h"

#include <algorithm>

#include "base/error.h"
#include "media/orientation.h"

namespace infer {

void Decoder::set_header(Header stored, int orientation, const PictureLimits& limits) {
  check_limits(stored, limits);
  if (swaps_axes(orientation)) std::swap(stored.width, stored.height);
  header_ = stored;
}

void check_limits(Decoder::Header header, const PictureLimits& limits) {
  constexpr int64_t longest_side = 1 << 20;
  constexpr int64_t full_frames = 10;
  const auto [width, height, frames] = header;
  if (width < 1 || height < 1 || frames < 1) {
    fail(ErrorCode::bad_image, "the picture has no pixels");
  }
  if (width > limits.pixels / height) {
    fail(ErrorCode::limit_exceeded,
         "the picture is too large: {}x{} is past the limit of {} pixels", width, height,
         limits.pixels);
  }
  if (std::max(width, height) > longest_side) {
    fail(ErrorCode::limit_exceeded,
         "the picture is too large: {}x{} is past the limit of {} pixels a side", width, height,
         longest_side);
  }
  if (frames > limits.frames) fail_frame_limit(limits);
  if (static_cast<double>(width * height) * static_cast<double>(frames) >
      static_cast<double>(limits.pixels) * full_frames) {
    fail(ErrorCode::limit_exceeded,
         "the picture is too large: {} frames of {}x{} are past {} times the limit of {} pixels",
         frames, width, height, full_frames, limits.pixels);
  }
}

void fail_truncated(std::string_view format) {
  fail(ErrorCode::bad_image, "the {} is truncated: its data ends early", format);
}

void fail_damaged(std::string_view format, std::string_view cause) {
  fail(ErrorCode::bad_image, "the {} cannot be decoded: {}", format, cause);
}

void fail_frame_limit(const PictureLimits& limits) {
  fail(ErrorCode::limit_exceeded, "the picture is past the limit of {} frames", limits.frames);
}

}  // namespace infer
