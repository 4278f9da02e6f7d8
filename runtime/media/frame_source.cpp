#include "media/frame_source.h"

#include "media/reader.h"

namespace infer {

Picture FrameSource::pick(PictureReader& reader, int index, LeastSize least) {
  return reader.state_->decode(index, least);
}

std::optional<Frame> FrameSource::next() {
  if (index_ == count()) return std::nullopt;
  Frame frame{pick(reader_, index_, least_), index_, seconds_};
  seconds_ += reader_.state_->decoder().seconds_shown(index_++);
  return frame;
}

}  // namespace infer
