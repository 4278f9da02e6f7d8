#pragma once

#include "media/frame_source.h"

namespace infer {

/// The views that a model gets of a file: whole frames, evenly spaced, with the last among them.
class EvenFrames {
 public:
  /// `most` is 0 for every frame.
  EvenFrames(FrameSource source, int most);

  /// Nothing after the last.
  std::optional<Frame> next();

 private:
  FrameSource source_;
  int count_;
  int given_ = 0;
};

}  // namespace infer
