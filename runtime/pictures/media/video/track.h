#pragma once

#include "pictures/media/decoder.h"
#include "pictures/media/video/container.h"

namespace infer {

/// Decodes one track of a video from its start, a frame ahead of the one that it holds.
class Track {
 public:
  /// `number` counts among Container::tracks(). A frame past `most_pixels` is an error.
  Track(ByteSource& bytes, std::size_t number, int64_t most_pixels, int threads);

  /// False after the last frame, which it then still holds.
  bool advance();

  [[nodiscard]] const AVFrame& frame() const { return *frame_; }
  /// From the track's first frame.
  [[nodiscard]] double seconds() const { return seconds_; }
  /// When the next frame takes its place, if one does.
  [[nodiscard]] std::optional<double> next_seconds() const { return next_seconds_; }

  /// The frame, upright.
  Picture picture(LeastSize least);

 private:
  void decode_next();

  const Ffmpeg& lib_ = loaded<Ffmpeg>();
  const Swscale& scaling_ = loaded<Swscale>();
  Container container_;
  const AVStream& stream_;
  AvOwned<AVCodecContext> codec_;
  AvOwned<AVFrame> frame_ = own(lib_.av_frame_alloc(), lib_.av_frame_free);
  AvOwned<AVFrame> next_ = own(lib_.av_frame_alloc(), lib_.av_frame_free);
  std::unique_ptr<SwsContext, void (*)(SwsContext*)> scaler_{nullptr, scaling_.sws_freeContext};
  std::optional<double> start_;
  double seconds_ = 0;
  std::optional<double> next_seconds_;
};

}  // namespace infer
