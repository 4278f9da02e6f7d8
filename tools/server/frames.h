#pragma once

#include <span>

#include "infer/classifier.h"

namespace infer::server {

/// Calls `use(frame, input)` for each of the `chosen` frames, which must rise. Those in between are
/// decoded as well: a reader may skip them, and damage there would then pass for harmless.
template <typename Use>
void prepare_frames(const Classifier& classifier, PictureReader& picture,
                    std::span<const int> chosen, const Use& use) {
  int next = 0;
  for (const int frame : chosen) {
    while (next < frame) picture.frame(next++);
    use(frame, classifier.prepare(picture, next++));
  }
}

}  // namespace infer::server
