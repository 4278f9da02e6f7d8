// Which of a model's outputs answers, and how it is read.
#pragma once

#include <variant>

#include "pictures/config/sources.h"
#include "pictures/vision/heads/boxes.h"
#include "pictures/vision/heads/classes.h"
#include "pictures/vision/heads/embeddings.h"
#include "pictures/vision/heads/images.h"

namespace infer {

using Head = std::variant<ClassHead, BoxHead, ImageHead, EmbeddingHead>;

/// All that bears on the choice.
struct Evidence {
  std::span<const Output> outputs;  ///< For an input of `size`.
  const PictureInput& input;
  Preprocessing::Size size;
  const OutputHints& hints;
  int64_t labels;  ///< 0 if there are none.
  const ClassifierOptions& options;
};

/// Throws unsupported_model if no output suits the task that the options name, or else any.
Head choose_head(const Evidence& evidence);

/// Whether so many labels name so many classes. TensorFlow's ImageNet heads have one more.
inline bool labels_fit(int64_t labels, int64_t classes) {
  return labels == classes || (labels == 1000 && classes == 1001);
}

}  // namespace infer
