#include "infer/classifier.h"

#include "base/error.h"

namespace infer {
namespace {

ClassifierOptions for_classes(ClassifierOptions options) {
  if (options.task.value_or(ModelTask::classes) != ModelTask::classes) {
    fail(ErrorCode::bad_argument, "a classifier's task is classes; the others need a predictor");
  }
  options.task = ModelTask::classes;
  return options;
}

}  // namespace

Classifier::Classifier(const Model& model, const ClassifierOptions& options)
    : Predictor(model, guarded([&] { return for_classes(options); })) {}

std::vector<Prediction> Classifier::classify(Bytes picture) { return predict(picture).predictions; }

std::vector<Prediction> Classifier::classify(const Pixels& picture) {
  return predict(picture).predictions;
}

std::vector<Prediction> Classifier::classify_file(const std::filesystem::path& path) {
  return predict_file(path).predictions;
}

std::vector<Ranking> Classifier::classify_batch(std::span<const Tensor> inputs) {
  return guarded([&] {
    std::vector<Input> sizeless;
    for (const Tensor& input : inputs) sizeless.push_back({input});
    std::vector<Ranking> rankings;
    for (Answer& answer : predict_batch(sizeless))
      rankings.push_back({std::move(answer.predictions), answer.error});
    return rankings;
  });
}

}  // namespace infer
