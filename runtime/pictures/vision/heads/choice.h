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

/// Throws unsupported_model if no output suits the task that the options name, or else any.
Head choose_head(const Evidence& evidence);

/// Whether so many labels name so many scores. TensorFlow's ImageNet heads have one more score, and
/// a binary classifier has one for both labels.
inline bool labels_fit(int64_t labels, int64_t scores) {
  return labels == scores || (labels == 1000 && scores == 1001) || (labels == 2 && scores == 1);
}

}  // namespace infer
