#include <algorithm>
#include <utility>

#include "c/pictures.h"
#include "infer/classifier.h"

struct infer_classifier {  // NOLINT(readability-identifier-naming)
  infer::Classifier classifier;
  infer::Placement placement{};
};

namespace infer::c {
namespace {

ClassifierOptions options_from(const infer_classifier_options* given) {
  const infer_classifier_options from = checked(given);
  ClassifierOptions options{.top = 0, .exact_decode = from.exact_decode != 0};
  if (from.labels != nullptr) options.labels = from.labels;
  if (from.preset != nullptr) options.preset = from.preset;
  if (from.max_pixels != 0) options.limits.pixels = from.max_pixels;
  apply_all(options::of_classifier(options), from.settings);
  return options;
}

/// `picture()` gives Bytes or Pixels.
template <typename Picture>
infer_status classify(infer_classifier* handle, const Picture& picture,
                      infer_prediction* predictions, std::size_t* count) {
  return status_of([&] {
    const std::size_t room = std::exchange(*given(count, "count"), 0);
    given(predictions, "predictions");
    Classifier& classifier = given(handle, "classifier")->classifier;
    const std::vector<Prediction> ranked = classifier.classify(picture());
    *count = std::min(room, ranked.size());
    for (const Prediction& p : std::span(ranked).first(*count)) {
      *predictions++ = {p.index, p.score, classifier.setup().labels[p.index].c_str()};
    }
  });
}

}  // namespace
}  // namespace infer::c

using namespace infer::c;

infer_status infer_classifier_create(const infer_model* model,
                                     const infer_classifier_options* options,
                                     infer_classifier** classifier) {
  return create(classifier, [&] {
    return infer_classifier{infer::Classifier(given(model, "model")->model, options_from(options))};
  });
}

void infer_classifier_free(infer_classifier* classifier) { delete classifier; }

infer_status infer_classify(infer_classifier* classifier, const void* picture, size_t size,
                            infer_prediction* predictions, size_t* count) {
  const auto bytes = [&] { return contents(picture, size); };
  return classify(classifier, bytes, predictions, count);
}

infer_status infer_classify_pixels(infer_classifier* classifier, const infer_pixels* picture,
                                   infer_prediction* predictions, size_t* count) {
  const auto pixels = [&] { return from_c(picture); };
  return classify(classifier, pixels, predictions, count);
}

infer_status infer_classifier_placement(infer_classifier* classifier, infer_placement* placement) {
  return status_of([&] {
    given(classifier, "classifier");
    report(classifier->classifier.placement(), classifier->placement, placement);
  });
}
