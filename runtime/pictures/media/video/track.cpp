#include "pictures/media/video/track.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace infer {
namespace {

/// Those of cameras, editors and browsers. FFmpeg's hundreds of others are never shown an upload.
constexpr AVCodecID known_codecs[] = {
    AV_CODEC_ID_H264,   AV_CODEC_ID_HEVC,  AV_CODEC_ID_VP8,        AV_CODEC_ID_VP9,
    AV_CODEC_ID_AV1,    AV_CODEC_ID_MPEG4, AV_CODEC_ID_H263,       AV_CODEC_ID_MPEG2VIDEO,
    AV_CODEC_ID_THEORA, AV_CODEC_ID_FFV1,  AV_CODEC_ID_PRORES,     AV_CODEC_ID_DNXHD,
    AV_CODEC_ID_QTRLE,  AV_CODEC_ID_MJPEG, AV_CODEC_ID_MPEG1VIDEO, AV_CODEC_ID_PNG};

const AVCodec& decoder_for(const AVStream& stream, const Ffmpeg& lib) {
  const AVCodecID id = stream.codecpar->codec_id;
  const AVCodec* codec =
      std::ranges::count(known_codecs, id) > 0 ? lib.avcodec_find_decoder(id) : nullptr;
  // Only libvpx reads the alpha that WebM keeps beside each frame.
  if ((id == AV_CODEC_ID_VP8 || id == AV_CODEC_ID_VP9) &&
      lib.av_dict_get(stream.metadata, "alpha_mode", nullptr, 0) != nullptr) {
    codec = lib.avcodec_find_decoder_by_name(id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
  }
  if (codec == nullptr) {
    fail_damaged(Ffmpeg::format,
                 fmt::format("its codec, {}, is not supported", lib.avcodec_get_name(id)));
  }
  return *codec;
}

}  // namespace

Track::Track(ByteSource& bytes, std::size_t number, int64_t most_pixels, int threads)
    : container_(bytes), stream_(*container_.tracks().at(number)) {
  const AVCodec& codec = decoder_for(stream_, lib_);
  codec_ = own(lib_.avcodec_alloc_context3(&codec), lib_.avcodec_free_context);
  container_.check(lib_.avcodec_parameters_to_context(codec_.get(), stream_.codecpar));
  codec_->max_pixels = most_pixels;
  codec_->thread_count = threads;
  codec_->log_level_offset = AV_LOG_TRACE;  // Silence.
  // Smoothing the edges of blocks changes little of a frame that shrinks, if none is made from it.
  codec_->skip_loop_filter = AVDISCARD_NONREF;
  container_.check(lib_.avcodec_open2(codec_.get(), &codec, nullptr));
  decode_next();
  if (!next_seconds_) fail_damaged(Ffmpeg::format, "a track has no frame");
}

bool Track::advance() {
  if (!next_seconds_) return false;
  std::swap(frame_, next_);
  seconds_ = *next_seconds_;
  decode_next();
  return true;
}

void Track::decode_next() {
  int status = 0;
  while ((status = lib_.avcodec_receive_frame(codec_.get(), next_.get())) == AVERROR(EAGAIN)) {
    container_.check(lib_.avcodec_send_packet(codec_.get(), container_.read(stream_)));
  }
  next_seconds_.reset();
  container_.check(status == AVERROR_EOF ? 0 : status);
  if (status == AVERROR_EOF) return;
  if (next_->decode_error_flags != 0) fail_damaged(Ffmpeg::format, "a frame is damaged");
  next_seconds_ = seconds_;
  if (const int64_t ticks = next_->best_effort_timestamp; ticks != AV_NOPTS_VALUE) {
    const double time = static_cast<double>(ticks) * av_q2d(stream_.time_base);
    start_ = start_.value_or(time);
    next_seconds_ = time - *start_;
  }
}

Picture Track::picture(LeastSize least) {
  const AVFrame& frame = *frame_;
  const int orientation = orientation_of(stream_);
  if (least && swaps_axes(orientation)) std::swap(least->width, least->height);
  const int step =
      least ? std::max(std::min(frame.width / least->width, frame.height / least->height), 1) : 1;
  Picture picture(Coverage{frame.width, step}, Coverage{frame.height, step});
  const auto width = static_cast<int>(picture.width());
  const auto height = static_cast<int>(picture.height());

  const auto stored = AVPixelFormat(frame.format);
  const bool has_alpha = (lib_.av_pix_fmt_desc_get(stored)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
  if (scaling_.sws_isSupportedInput(stored) == 0) {
    fail_damaged(Ffmpeg::format, "its pixels are of no known kind");
  }
  scaler_.reset(scaling_.sws_getCachedContext(
      scaler_.release(), frame.width, frame.height, stored, width, height,
      has_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24, SWS_AREA, nullptr, nullptr, nullptr));
  if (!scaler_) throw std::bad_alloc();
  // Players take an unnamed matrix from the size.
  const bool is_high_definition = frame.colorspace == AVCOL_SPC_UNSPECIFIED && frame.height >= 720;
  const int* matrix =
      scaling_.sws_getCoefficients(is_high_definition ? SWS_CS_ITU709 : int{frame.colorspace});
  constexpr int neutral = 1 << 16;
  scaling_.sws_setColorspaceDetails(scaler_.get(), matrix,
                                    frame.color_range == AVCOL_RANGE_JPEG ? 1 : 0, matrix, 1, 0,
                                    neutral, neutral);

  // Its vector code writes past the end of a row.
  const auto stride = static_cast<int>(round_up(int64_t{width} * 4, 64) + 64);
  const Buffer rows(int64_t{stride} * (height + 1));
  const std::array<std::uint8_t*, 4> planes{rows.as<std::uint8_t>()};
  const std::array<int, 4> strides{stride};
  container_.check(scaling_.sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height,
                                      planes.data(), strides.data()));
  for (int64_t y = 0; y < height; ++y) {
    if (has_alpha) {
      picture.put(0, y, planes[0] + y * stride, width, Blend::replace);
    } else {
      std::copy_n(planes[0] + y * stride, width * Picture::channels, picture.pixel(0, y));
    }
  }
  return turn_upright(std::move(picture), orientation);
}

}  // namespace infer
