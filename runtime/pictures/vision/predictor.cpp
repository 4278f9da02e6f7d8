#include "infer/predictor.h"

#include "base/draft.h"
#include "base/file.h"
#include "pictures/media/frame_source.h"
#include "pictures/media/image_file.h"
#include "pictures/vision/pipeline.h"

namespace infer {
namespace {

Picture frame_of(PictureReader& picture, int index, const Stages& stages) {
  return FrameSource::of(picture).pick(index, {stages.least_size(), stages.srgb});
}

/// The file's memory is free again before the model runs.
Picture first_frame(PictureReader picture, const Pipeline& pipeline) {
  guarded([&] { pipeline.check_size(picture.width(), picture.height()); });
  return frame_of(picture, 0, *pipeline.stages);
}

Predictor::Input compact(const PictureView& picture, const Stages& stages) {
  return {stages.preparer.compact(picture), static_cast<int>(picture.x().full_length),
          static_cast<int>(picture.y().full_length)};
}

}  // namespace

Predictor::Predictor(const Model& model, const ClassifierOptions& options)
    : state_(guarded([&] {
        return std::make_unique<State>(std::make_shared<Stages>(Stages::settle(model, options)));
      })) {}

Predictor::Predictor(const Predictor& other)
    : state_(guarded([&] { return std::make_unique<State>(other.state_->stages); })) {}

Predictor& Predictor::operator=(const Predictor& other) {
  if (this != &other) *this = Predictor(other);
  return *this;
}

Predictor::Predictor(Predictor&& other) noexcept = default;
Predictor& Predictor::operator=(Predictor&& other) noexcept = default;
Predictor::~Predictor() = default;

Answer Predictor::predict(Bytes picture) {
  const Picture first = first_frame(PictureReader(picture, setup().limits), *state_);
  return guarded([&] { return state_->predict(first); });
}

Answer Predictor::predict(PictureReader& picture, int frame) {
  return guarded([&] {
    state_->check_size(picture.width(), picture.height());
    return state_->predict(frame_of(picture, frame, *state_->stages));
  });
}

Answer Predictor::predict_file(const std::filesystem::path& path) {
  const Picture first = first_frame(PictureReader::open(path, setup().limits), *state_);
  return about(path, [&] { return state_->predict(first); });
}

Answer Predictor::predict(const Pixels& picture) {
  return guarded([&] { return state_->predict(picture); });
}

Tensor Predictor::prepare(Bytes picture) const {
  PictureReader reader(picture, setup().limits);
  return prepare(reader);
}

Tensor Predictor::prepare(const Pixels& picture) const {
  return guarded([&] { return state_->stages->whole({picture, setup().limits}); });
}

Tensor Predictor::prepare(PictureReader& picture, int frame) const {
  const Stages& stages = *state_->stages;
  return guarded([&] {
    stages.check_size(stages.whole_size(picture.width(), picture.height()));
    return stages.whole(frame_of(picture, frame, stages));
  });
}

Predictor::Input Predictor::prepare_compact(Bytes picture) const {
  PictureReader reader(picture, setup().limits);
  return prepare_compact(reader);
}

Predictor::Input Predictor::prepare_compact(const Pixels& picture) const {
  return guarded([&] { return compact({picture, setup().limits}, *state_->stages); });
}

Predictor::Input Predictor::prepare_compact(PictureReader& picture, int frame) const {
  const Stages& stages = *state_->stages;
  return guarded([&] { return compact(frame_of(picture, frame, stages), stages); });
}

std::vector<Answer> Predictor::predict_batch(std::span<const Input> inputs) {
  return guarded([&] { return state_->predict(inputs, state_->stages->top); });
}

Image Predictor::as_picture(const Tensor& input) const {
  const Stages& stages = *state_->stages;
  return guarded([&] { return to_image(stages.preparer.undo(input, stages.tiling.has_value())); });
}

void Predictor::save_as_picture(const Tensor& input, const std::filesystem::path& path) const {
  const Image seen = as_picture(input);
  about(path.string(), [&] { replace_file(path, {as_bytes(to_png(seen))}); });
}

void Predictor::keep_on_gpu(int largest_batch) const {
  guarded([&] { state_->keep_on_gpu(largest_batch); });
}

Placement Predictor::placement() const { return state_->placement(); }

const Predictor::Setup& Predictor::setup() const noexcept { return state_->stages->setup; }

}  // namespace infer
