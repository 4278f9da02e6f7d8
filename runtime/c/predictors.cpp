#include "c/pictures.h"

struct infer_predictor {  // NOLINT(readability-identifier-naming)
  infer::Predictor predictor;
  infer::Answer last{};
  infer::Placement placement{};
  // Views of `last` and `placement`.
  std::vector<infer_prediction> predictions{};
  std::vector<infer_detection> detections{};
  infer_answer shown{};
};

namespace infer::c {
namespace {

/// `picture()` gives Bytes or Pixels.
template <typename Picture>
infer_status predict(infer_predictor* predictor, const Picture& picture,
                     const infer_answer** answer) {
  return status_of([&] {
    *given(answer, "answer") = nullptr;
    infer_predictor& handle = *given(predictor, "predictor");
    const Answer& last = handle.last = handle.predictor.predict(picture());
    handle.predictions = to_c(last.predictions);
    handle.detections = to_c(last.detections);
    handle.shown = {.predictions = handle.predictions.data(),
                    .prediction_count = handle.predictions.size(),
                    .detections = handle.detections.data(),
                    .detection_count = handle.detections.size(),
                    .image = last.image ? to_c(*last.image) : infer_image{},
                    .embedding = last.embedding.data(),
                    .embedding_length = last.embedding.size(),
                    .placement = {}};
    report(handle.predictor.placement(), handle.placement, &handle.shown.placement);
    *answer = &handle.shown;
  });
}

}  // namespace
}  // namespace infer::c

using namespace infer::c;

infer_status infer_predictor_create(const infer_model* model, const char* const* settings,
                                    infer_predictor** predictor) {
  return create(predictor, [&] {
    infer::ClassifierOptions options;
    apply_all(infer::options::of_classifier(options), settings);
    return infer_predictor{infer::Predictor(given(model, "model")->model, options)};
  });
}

void infer_predictor_free(infer_predictor* predictor) { delete predictor; }

infer_status infer_predict(infer_predictor* predictor, const void* picture, size_t size,
                           const infer_answer** answer) {
  const auto bytes = [&] { return contents(picture, size); };
  return predict(predictor, bytes, answer);
}

infer_status infer_predict_pixels(infer_predictor* predictor, const infer_pixels* picture,
                                  const infer_answer** answer) {
  const auto pixels = [&] { return from_c(picture); };
  return predict(predictor, pixels, answer);
}
