#pragma once

#include <memory>

#include "engine/batch.h"
#include "vision/stages.h"

namespace infer {

/// What a Classifier is: one thread's way from views, through a batch, to the head.
class Pipeline {
 public:
  explicit Pipeline(std::shared_ptr<const Stages> shared);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  static const Pipeline& of(const Classifier& classifier);

  // These give the `top` best classes, or all for 0.
  std::vector<Prediction> classify(const PictureView& picture, int top);
  std::vector<Ranking> classify(std::span<const Tensor> prepared, int top);

  void keep_on_gpu(int largest_batch) const;

  [[nodiscard]] Placement placement() const { return runner_.placement(); }

  const std::shared_ptr<const Stages> stages;

 private:
  Runner runner_;
  Batch batch_;
};

class Classifier::State : public Pipeline {
  using Pipeline::Pipeline;
};

}  // namespace infer
