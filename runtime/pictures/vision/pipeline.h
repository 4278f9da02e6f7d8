#pragma once

#include <memory>

#include "engine/session/batch.h"
#include "pictures/vision/stages.h"

namespace infer {

/// What a Predictor is: one thread's way from views, through a batch, to the head.
class Pipeline {
 public:
  explicit Pipeline(std::shared_ptr<const Stages> shared);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  static const Pipeline& of(const Predictor& predictor);

  /// Throws what predict() would for a picture of that size, so that none has to be decoded.
  void check_size(int64_t width, int64_t height) const;

  /// A picture that the model makes keeps the transparency of the original.
  Answer predict(const Picture& picture);
  Answer predict(const Pixels& pixels);

  /// With the `top` best classes, or all for 0.
  std::vector<Answer> predict(std::span<const Predictor::Input> inputs, int top);

  void keep_on_gpu(int largest_batch) const;

  [[nodiscard]] Placement placement() const { return runner_.placement(); }

  const std::shared_ptr<const Stages> stages;

 private:
  /// How a picture goes through a network at its own size.
  struct Painting {
    Preprocessing::Size input;  ///< What the network is given at a time.
    bool is_resized;            ///< To that size. Otherwise it is padded, or cut into tiles.
    double zoom;
    Area all;  ///< Of the result.
  };

  Answer predict(const PictureView& picture);
  [[nodiscard]] Painting plan_painting(const ImageHead& head, int64_t width, int64_t height) const;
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
