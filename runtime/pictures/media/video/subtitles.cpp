#include "pictures/media/video/subtitles.h"

#include <algorithm>
#include <climits>
#include <cstring>

#include "pictures/media/decoder.h"

namespace infer {

std::optional<Picture> Subtitles::next() {
  while (AVPacket* packet = container_.read(index_)) {
    if (!decoder_) open_decoder();
    AVSubtitle subtitle{};
    int is_complete = 0;
    const int status =
        lib_.avcodec_decode_subtitle2(decoder_.get(), &subtitle, &is_complete, packet);
    const std::unique_ptr<AVSubtitle, void (*)(AVSubtitle*)> cleanup(&subtitle,
                                                                     lib_.avsubtitle_free);
    container_.check(status);
    if (std::optional<Picture> picture = draw(subtitle)) return picture;
  }
  return std::nullopt;
}

void Subtitles::open_decoder() {
  constexpr std::array known{AV_CODEC_ID_HDMV_PGS_SUBTITLE, AV_CODEC_ID_DVD_SUBTITLE,
                             AV_CODEC_ID_DVB_SUBTITLE};
  decoder_ = container_.open_decoder(
      index_, known, [&](AVCodecContext& decoder) { decoder.max_pixels = limits_.pixels; });
}

std::optional<Picture> Subtitles::draw(const AVSubtitle& subtitle) const {
  std::vector<const AVSubtitleRect*> parts(subtitle.rects, subtitle.rects + subtitle.num_rects);
  std::erase_if(parts, [](const AVSubtitleRect* part) {
    return part->w <= 0 || part->h <= 0 || part->data[0] == nullptr || part->data[1] == nullptr;
  });
  if (parts.empty()) return std::nullopt;
  int64_t left = INT_MAX, top = INT_MAX, right = INT_MIN, bottom = INT_MIN;
  for (const AVSubtitleRect* part : parts) {
    left = std::min<int64_t>(left, part->x);
    top = std::min<int64_t>(top, part->y);
    right = std::max(right, int64_t{part->x} + part->w);
    bottom = std::max(bottom, int64_t{part->y} + part->h);
  }
  check_limits({right - left, bottom - top}, limits_);
  Picture picture(right - left, bottom - top);
  picture.fill(picture.area(), {});
  for (const AVSubtitleRect* part : parts) {
    std::array<std::uint32_t, 256> palette{};  // Each is 0xAARRGGBB.
    std::memcpy(palette.data(), part->data[1],
                sizeof palette[0] * std::clamp(part->nb_colors, 0, 256));
    for (int64_t y = 0; y < part->h; ++y) {
      std::uint8_t* level = picture.pixel(part->x - left, part->y - top + y);
      for (const std::uint8_t index : std::span(part->data[0] + y * part->linesize[0], part->w)) {
        const std::uint32_t alpha = palette[index] >> 24U;
        for (const unsigned shift : {16U, 8U, 0U}) {
          *level = static_cast<std::uint8_t>(
              ((palette[index] >> shift & 255U) * alpha + *level * (255 - alpha)) / 255);
          ++level;
        }
      }
    }
  }
  return picture;
}

}  // namespace infer
