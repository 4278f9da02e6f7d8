#pragma once

#include <span>

#include "infer/classifier.h"
#include "server/result.h"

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

/// Shows `assessment` the frames that it wants, one after another. Throws at the first fault.
inline void examine(PictureReader& picture, Classifier& classifier, Assessment& assessment) {
  const std::vector<int> chosen = assessment.choose_frames(picture);
  prepare_frames(classifier, picture, chosen, [&](int frame, const Tensor& input) {
    Ranking ranking = std::move(classifier.classify_batch({&input, 1})[0]);
    if (ranking.error) throw Error(*ranking.error);
    assessment.see(frame, std::move(ranking), classifier.placement());
  });
}

}  // namespace infer::server
