#include "infer/classifier.h"

#include "base/file.h"
#include "media/frame_source.h"
#include "media/png_writer.h"
#include "vision/pipeline.h"

namespace infer {
namespace {

Picture frame_of(PictureReader& picture, int index, const Stages& stages) {
  return FrameSource::of(picture).pick(index, {stages.preparer.least_size(), stages.srgb});
}

/// The file's memory is free again before the model runs.
Picture first_frame(PictureReader picture, const Stages& stages) {
  return frame_of(picture, 0, stages);
}

}  // namespace

Classifier::Classifier(const Model& model, const ClassifierOptions& options)
    : state_(guarded([&] {
        return std::make_unique<State>(std::make_shared<Stages>(Stages::settle(model, options)));
      })) {}

Classifier::Classifier(const Classifier& other)
    : state_(guarded([&] { return std::make_unique<State>(other.state_->stages); })) {}

Classifier& Classifier::operator=(const Classifier& other) {
  if (this != &other) *this = Classifier(other);
  return *this;
}

Classifier::Classifier(Classifier&& other) noexcept = default;
Classifier& Classifier::operator=(Classifier&& other) noexcept = default;
Classifier::~Classifier() = default;

std::vector<Prediction> Classifier::classify(Bytes picture) {
  const Picture first = first_frame(PictureReader(picture, setup().limits), *state_->stages);
  return guarded([&] { return state_->classify(first, state_->stages->top); });
}

std::vector<Prediction> Classifier::classify_file(const std::filesystem::path& path) {
  const Picture first = first_frame(PictureReader::open(path, setup().limits), *state_->stages);
  return about(path.string(), [&] { return state_->classify(first, state_->stages->top); });
}

std::vector<Prediction> Classifier::classify(const Pixels& picture) {
  return guarded(
      [&] { return state_->classify(PictureView(picture, setup().limits), state_->stages->top); });
}

Tensor Classifier::prepare(Bytes picture) const {
  PictureReader reader(picture, setup().limits);
  return prepare(reader);
}

Tensor Classifier::prepare(const Pixels& picture) const {
  return guarded([&] { return state_->stages->preparer.whole({picture, setup().limits}); });
}

Tensor Classifier::prepare(PictureReader& picture, int frame) const {
  const Stages& stages = *state_->stages;
  return guarded([&] { return stages.preparer.whole(frame_of(picture, frame, stages)); });
}

Tensor Classifier::prepare_compact(Bytes picture) const {
  PictureReader reader(picture, setup().limits);
  return prepare_compact(reader);
}

Tensor Classifier::prepare_compact(const Pixels& picture) const {
  return guarded([&] { return state_->stages->preparer.compact({picture, setup().limits}); });
}

Tensor Classifier::prepare_compact(PictureReader& picture, int frame) const {
  const Stages& stages = *state_->stages;
  return guarded([&] { return stages.preparer.compact(frame_of(picture, frame, stages)); });
}

std::vector<Ranking> Classifier::classify_batch(std::span<const Tensor> inputs) {
  return guarded([&] { return state_->classify(inputs, state_->stages->top); });
}

void Classifier::save_as_picture(const Tensor& input, const std::filesystem::path& path) const {
  const Picture seen = guarded([&] { return state_->stages->preparer.undo(input); });
  about(path.string(), [&] { write_file(path, {as_bytes(encode_png(seen))}); });
}

void Classifier::keep_on_gpu(int largest_batch) const {
  guarded([&] { state_->keep_on_gpu(largest_batch); });
}

Placement Classifier::placement() const { return state_->placement(); }

const Classifier::Setup& Classifier::setup() const noexcept { return state_->stages->setup; }

}  // namespace infer
