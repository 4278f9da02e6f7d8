// From a decoded frame to the picture that a player shows.
#pragma once

#include <array>

#include "pictures/media/frame_source.h"
#include "pictures/media/orientation.h"
#include "pictures/media/video/ffmpeg.h"

namespace infer {

/// A view of a decoded frame's pixels.
struct Planes {
  /// WebM codes a frame's alpha as the brightness of a second frame, which may be null.
  Planes(const AVFrame& frame, const AVFrame* alpha);

  [[nodiscard]] const AVPixFmtDescriptor& layout() const;

  /// The even rows for parity 0, and the odd rows for 1. All rows if there are too few to part.
  [[nodiscard]] Planes field(int parity) const;

  std::array<const std::uint8_t*, 4> data{};
  std::array<int, 4> strides{};
  Extent size;
  AVPixelFormat format;
  int matrix;  ///< From YUV to RGB, as one of swscale's SWS_CS constants.
  bool has_full_range;
};

/// How a player presents a frame.
struct Framing {
  /// The size before the crop and the turn. As in browsers, the aspect only ever lengthens a side.
  [[nodiscard]] Extent stretched(Extent stored) const;

  double aspect = 1;  ///< A pixel's width over its height.
  int orientation = upright;
  std::optional<Area> crop{};  ///< In stored pixels. It must lie within the frame.
  std::optional<int> field{};  ///< Its parity.
};

class FrameConverter {
 public:
  /// Upright, and shrunk if `least` allows that.
  Picture convert(const Planes& frame, const Framing& framing, LeastSize least);

 private:
  const Swscale& lib_ = loaded<Swscale>();
  std::unique_ptr<SwsContext, void (*)(SwsContext*)> scaler_{nullptr, lib_.sws_freeContext};
};

/// Nothing if the ratio is unknown.
std::optional<double> aspect_of(AVRational ratio);

// The EXIF orientation that is nearest to the display matrix.
int orientation_of(const AVStream& track);
/// Nothing if the bitstream gives the frame no matrix.
std::optional<int> orientation_of(const AVFrame& frame);

}  // namespace infer
