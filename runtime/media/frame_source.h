#pragma once

#include <optional>

#include "infer/picture.h"
#include "media/decoder.h"

namespace infer {

struct Frame {
  Picture picture;
  int index = 0;
  double seconds = 0;  ///< From the start until it is shown.
};

/// A file's frames, in order. Each is decoded, so damage anywhere comes to light.
class FrameSource {
 public:
  /// `reader` must outlive it.
  FrameSource(PictureReader& reader, LeastSize least) : reader_(reader), least_(least) {}

  /// One frame, with only the work that it needs. Throws bad_argument unless there is such a one.
  static Picture pick(PictureReader& reader, int index, LeastSize least);

  [[nodiscard]] int count() const { return reader_.frames(); }

  /// Nothing after the last.
  std::optional<Frame> next();

 private:
  PictureReader& reader_;
  LeastSize least_;
  int index_ = 0;
  double seconds_ = 0;
};

}  // namespace infer
