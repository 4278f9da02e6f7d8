#include "vision/views/even_frames.h"

#include <algorithm>

namespace infer {

EvenFrames::EvenFrames(FrameSource source, int most)
    : source_(source), count_(most == 0 ? source.count() : std::min(most, source.count())) {}

std::optional<Frame> EvenFrames::next() {
  const int64_t last = source_.count() - 1;
  const int64_t wanted = given_ + 1 < count_ ? given_ * last / (count_ - 1) : last;
  ++given_;
  while (std::optional<Frame> frame = source_.next()) {
    if (frame->index == wanted) return frame;
  }
  return std::nullopt;
}

}  // namespace infer
