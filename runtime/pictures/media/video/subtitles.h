#pragma once

#include "pictures/media/picture.h"
#include "pictures/media/video/container.h"

namespace infer {

/// Decodes a track of bitmap subtitles, which can show any picture. Camcorders put the time there.
class Subtitles {
 public:
  /// `stream` is the track's index in the container.
  Subtitles(ByteSource& bytes, int stream, const PictureLimits& limits)
      : container_(bytes), index_(stream), limits_(limits) {}

  /// The part of the screen that the next subtitle covers, over black. Nothing after the last.
  std::optional<Picture> next();

 private:
  void open_decoder();
  [[nodiscard]] std::optional<Picture> draw(const AVSubtitle& subtitle) const;

  const Ffmpeg& lib_ = loaded<Ffmpeg>();
  Container container_;
  int index_;
  PictureLimits limits_;
  AvOwned<AVCodecContext> decoder_;
};

}  // namespace infer
