#include "pictures/media/decoder.h"

#include <algorithm>
#include <cerrno>

#include "base/error.h"

namespace infer {
namespace {

constexpr int64_t full_frames = 10;

}  // namespace

std::optional<Decoder::Moment> Decoder::after(std::optional<Moment> previous) {
  if (!previous) return Moment{};
  if (previous->frame + 1 == header_.frames) return std::nullopt;
  return Moment{previous->frame + 1, previous->seconds + seconds_shown(previous->frame)};
}

void Decoder::set_header(Header stored, int orientation, const PictureLimits& limits) {
  check_limits(stored, limits);
  if (swaps_axes(orientation)) std::swap(stored.width, stored.height);
  header_ = stored;
}

void check_limits(Decoder::Header header, const PictureLimits& limits) {
  constexpr int64_t longest_side = 1 << 20;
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

void check_work(double pixels, const PictureLimits& limits) {
  if (pixels > static_cast<double>(limits.pixels) * full_frames) {
    fail(ErrorCode::limit_exceeded,
         "the picture is too large: all that it holds is past {} times the limit of {} pixels",
         full_frames, limits.pixels);
  }
}

bool hides_much(int64_t stored_pixels, int64_t shown_pixels) {
  constexpr int64_t least_hidden = 256;
  return stored_pixels - shown_pixels > std::max(stored_pixels / 64, least_hidden);
}

void fail_truncated(std::string_view format) {
  fail(ErrorCode::bad_image, "the {} is truncated: its data ends early", format);
}

void fail_damaged(std::string_view format, std::string_view cause) {
  if (errno == ENOMEM) throw std::bad_alloc();
  fail(ErrorCode::bad_image, "the {} cannot be decoded: {}", format, cause);
}

void fail_unjudged(std::string_view format, std::string_view part) {
  fail(ErrorCode::bad_image, "not all of the {} can be judged: {}", format, part);
}

void fail_frame_limit(const PictureLimits& limits) {
  fail(ErrorCode::limit_exceeded, "the picture is past the limit of {} frames", limits.frames);
}

}  // namespace infer
