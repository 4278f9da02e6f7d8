#pragma once

#include <memory>

#include "engine/batch.h"
#include "vision/stages.h"

namespace infer {

/// What a Predictor is: one thread's way from views, through a batch, to the head.
class Pipeline {
 public:
  explicit Pipeline(std::shared_ptr<const Stages> shared);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  static const Pipeline& of(const Predictor& predictor);

  Answer predict(const PictureView& picture);

  /// With the `top` best classes, or all for 0.
  std::vector<Answer> predict(std::span<const Predictor::Input> inputs, int top);

  void keep_on_gpu(int largest_batch) const;

  [[nodiscard]] Placement placement() const { return runner_.placement(); }

  const std::shared_ptr<const Stages> stages;

 private:
  void check(std::span<const TensorType> outputs, int64_t batch) const;
  [[nodiscard]] Answer read(std::span<const Tensor> outputs, int64_t place,
                            const Predictor::Input& input, int top) const;

  std::span<const Tensor> run_alone(const Tensor& input);
  Answer paint_resized(const ImageHead& head, const Preparer& preparer, const PictureView& picture);
  Answer paint_at_own_size(const ImageHead& head, const PictureView& picture);

  Runner runner_;
  Batch batch_;
};

class Predictor::State : public Pipeline {
  using Pipeline::Pipeline;
};

}  // namespace infer
