#pragma once

#include "infer/predictor.h"

namespace infer {

/// The outcome for one input of a batch: its predictions, or why it has none.
struct Ranking {
  std::vector<Prediction> predictions{};
  std::optional<Error> error{};
};

/// A predictor whose task is to rank classes.
class INFER_API Classifier : public Predictor {
 public:
  /// Throws unless the model takes one picture and has an output with one score for each class.
  explicit Classifier(const Model& model, const ClassifierOptions& options = {});

  // These call predict() and return only the predictions, best first.
  std::vector<Prediction> classify(Bytes picture);
  std::vector<Prediction> classify(const Pixels& picture);
  std::vector<Prediction> classify_file(const std::filesystem::path& path);

  /// Like predict_batch(), for tensors from prepare(). Returns one ranking for each input.
  std::vector<Ranking> classify_batch(std::span<const Tensor> inputs);
};

}  // namespace infer
