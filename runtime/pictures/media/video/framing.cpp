#include "pictures/media/video/framing.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>

#include "pictures/media/decoder.h"

namespace infer {
namespace {

int nearest_orientation(const std::uint8_t* display_matrix, std::size_t size) {
  std::array<std::int32_t, 9> matrix{};
  if (size < sizeof matrix) return upright;
  std::memcpy(matrix.data(), display_matrix, sizeof matrix);
  // The pixel (p, q) is shown at (a p + c q, b p + d q).
  const int64_t a = matrix[0];
  const int64_t b = matrix[1];
  const int64_t c = matrix[3];
  const int64_t d = matrix[4];
  if (std::abs(a) >= std::abs(b)) return a >= 0 ? (d >= 0 ? 1 : 4) : (d >= 0 ? 2 : 3);
  return b > 0 ? (c > 0 ? 5 : 6) : (c > 0 ? 8 : 7);
}

AVPixelFormat with_alpha_plane(AVPixelFormat format) {
  switch (format) {
    case AV_PIX_FMT_YUV420P: return AV_PIX_FMT_YUVA420P;
    case AV_PIX_FMT_YUV422P: return AV_PIX_FMT_YUVA422P;
    case AV_PIX_FMT_YUV444P: return AV_PIX_FMT_YUVA444P;
    case AV_PIX_FMT_GBRP: return AV_PIX_FMT_GBRAP;
    case AV_PIX_FMT_YUV420P10: return AV_PIX_FMT_YUVA420P10;
    case AV_PIX_FMT_YUV444P10: return AV_PIX_FMT_YUVA444P10;
    default: return AV_PIX_FMT_NONE;
  }
}

/// The crop's place in the stretched frame.
Area stretched_crop(Area crop, Extent stored, Extent stretched) {
  return {crop.left * stretched.width / stored.width, crop.top * stretched.height / stored.height,
          crop.width * stretched.width / stored.width,
          crop.height * stretched.height / stored.height};
}

}  // namespace

Planes::Planes(const AVFrame& frame, const AVFrame* alpha)
    : size{frame.width, frame.height},
      format(AVPixelFormat(frame.format)),
      // Players take an unnamed matrix from the size.
      matrix(frame.colorspace == AVCOL_SPC_UNSPECIFIED && frame.height >= 720
                 ? SWS_CS_ITU709
                 : int{frame.colorspace}),
      has_full_range(frame.color_range == AVCOL_RANGE_JPEG) {
  std::copy_n(frame.data, data.size(), data.begin());
  std::copy_n(frame.linesize, strides.size(), strides.begin());
  if (alpha == nullptr) return;
  const auto depth = [](const Planes& planes) { return planes.layout().comp[0].depth; };
  format = with_alpha_plane(format);
  if (format == AV_PIX_FMT_NONE || alpha->width != frame.width || alpha->height != frame.height ||
      depth(Planes(*alpha, nullptr)) != depth(*this)) {
    fail_damaged(Ffmpeg::format, "a frame's alpha does not fit its colours");
  }
  data[3] = alpha->data[0];
  strides[3] = alpha->linesize[0];
}

const AVPixFmtDescriptor& Planes::layout() const {
  return *loaded<Ffmpeg>().av_pix_fmt_desc_get(format);
}

Planes Planes::field(int parity) const {
  const int chroma_step = 1 << layout().log2_chroma_h;
  Planes half = *this;
  half.size.height = size.height / (2 * chroma_step) * chroma_step;
  if (half.size.height == 0) return *this;
  const bool has_palette = (layout().flags & AV_PIX_FMT_FLAG_PAL) != 0;
  for (std::size_t i = 0; i < (has_palette ? 1 : data.size()) && data[i] != nullptr; ++i) {
    half.data[i] += std::ptrdiff_t{parity} * strides[i];
    half.strides[i] *= 2;
  }
  return half;
}

Extent Framing::stretched(Extent stored) const {
  const auto times = [](int length, double factor) {
    return static_cast<int>(std::min<double>(std::round(length * std::max(factor, 1.0)), INT_MAX));
  };
  return {times(stored.width, aspect), times(stored.height, 1 / aspect)};
}

Picture FrameConverter::convert(const Planes& frame, const Framing& framing, LeastSize least) {
  if (lib_.sws_isSupportedInput(frame.format) == 0) {
    fail_damaged(Ffmpeg::format, "its pixels are of no known kind");
  }
  const Extent full = framing.stretched(frame.size);
  const bool has_alpha = (frame.layout().flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
  // swscale does not weight colours by their alpha, so hidden ones would wash out the others.
  if (has_alpha || framing.crop) least.reset();
  if (least && swaps_axes(framing.orientation)) std::swap(least->width, least->height);
  const int step =
      least ? std::max(std::min(full.width / least->width, full.height / least->height), 1) : 1;
  const auto width = static_cast<int>(divide_up(full.width, step));
  const auto height = static_cast<int>(divide_up(full.height, step));

  const Planes source = framing.field ? frame.field(*framing.field) : frame;
  scaler_.reset(lib_.sws_getCachedContext(
      scaler_.release(), source.size.width, source.size.height, source.format, width, height,
      has_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24, SWS_AREA, nullptr, nullptr, nullptr));
  if (!scaler_) fail_damaged(Ffmpeg::format, "a frame cannot be scaled");
  const int* matrix = lib_.sws_getCoefficients(source.matrix);
  constexpr int neutral = 1 << 16;
  lib_.sws_setColorspaceDetails(scaler_.get(), matrix, source.has_full_range ? 1 : 0, matrix, 1, 0,
                                neutral, neutral);

  // swscale's vector code writes past the end of a row.
  const auto stride = static_cast<int>(round_up(int64_t{width} * 4, 64) + 64);
  const Buffer rows(int64_t{stride} * (height + 1));
  const std::array<std::uint8_t*, 4> planes{rows.as<std::uint8_t>()};
  const std::array<int, 4> strides{stride};
  if (lib_.sws_scale(scaler_.get(), source.data.data(), source.strides.data(), 0,
                     source.size.height, planes.data(), strides.data()) < 0) {
    fail_damaged(Ffmpeg::format, "a frame cannot be scaled");
  }

  const Area shown = framing.crop ? stretched_crop(*framing.crop, frame.size, full)
                                  : Area{0, 0, full.width, full.height};
  Picture picture(Coverage{shown.width, step}, Coverage{shown.height, step});
  for (int64_t y = 0; y < picture.height(); ++y) {
    const std::uint8_t* row =
        planes[0] + (shown.top + y) * stride + shown.left * (has_alpha ? 4 : 3);
    if (has_alpha) {
      picture.put(0, y, row, picture.width(), Blend::replace);
    } else {
      std::copy_n(row, picture.width() * Picture::channels, picture.pixel(0, y));
    }
  }
  return turn_upright(std::move(picture), framing.orientation);
}

std::optional<double> aspect_of(AVRational ratio) {
  return ratio.num > 0 && ratio.den > 0 ? std::optional(av_q2d(ratio)) : std::nullopt;
}

int orientation_of(const AVStream& track) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
  const std::span extras(track.codecpar->coded_side_data, track.codecpar->nb_coded_side_data);
#else
  const std::span extras(track.side_data, track.nb_side_data);
#endif
  const auto found = std::ranges::find(extras, AV_PKT_DATA_DISPLAYMATRIX, &AVPacketSideData::type);
  return found != extras.end() ? nearest_orientation(found->data, found->size) : upright;
}

std::optional<int> orientation_of(const AVFrame& frame) {
  const AVFrameSideData* matrix =
      loaded<Ffmpeg>().av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX);
  if (matrix == nullptr) return std::nullopt;
  return nearest_orientation(matrix->data, matrix->size);
}

}  // namespace infer
