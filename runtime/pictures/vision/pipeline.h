#pragma once

#include <memory>

#include "engine/session/batch.h"
#include "pictures/vision/stages.h"

namespace infer {

/// The implementation of a Predictor: one thread's working memory for batching inputs, running them
/// and reading the outputs.
class Pipeline {
 public:
  explicit Pipeline(std::shared_ptr<const Stages> shared);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  static const Pipeline& of(const Predictor& predictor);

  /// Throws what predict() would throw for a picture of that size, without decoding the picture.
  void check_size(int64_t width, int64_t height) const;

  /// A picture that the model makes keeps the transparency of the original.
  Answer predict(const Picture& picture);
  Answer predict(const Pixels& pixels);

  /// Each answer has the `top` best classes, or all of them if `top` is 0.
  std::vector<Answer> predict(std::span<const Predictor::Input> inputs, int top);

  void keep_on_gpu(int largest_batch) const;

  [[nodiscard]] Placement placement() const { return runner_.placement(); }

  const std::shared_ptr<const Stages> stages;

 private:
  /// How a picture goes through a network at its own size.
  struct Painting {
    Preprocessing::Size input;  ///< The size of the network's input in each run.
    bool is_resized;            ///< The picture is resized to `input`, not padded or tiled.
    double zoom;
    Area all;  ///< The whole area of the result.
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
