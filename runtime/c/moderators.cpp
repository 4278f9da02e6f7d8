#include "c/pictures.h"
#include "infer/moderator.h"

struct infer_moderator {  // NOLINT(readability-identifier-naming)
  infer::Moderator moderator;
  infer::Moderation last{};
  infer::Image copy{};
  // Views of `last`.
  std::vector<infer_rule_score> rule_scores{};
  std::vector<infer_prediction> predictions{};
  std::vector<infer_detection> detections{};
  std::optional<infer_moderation> shown{};
};

namespace infer::c {
namespace {

const infer_moderation& show_last(infer_moderator& handle) {
  const Moderation& last = handle.last;
  const std::array<int, 4>& box = last.view.box;
  handle.rule_scores.clear();
  for (const auto& [rule, score] : last.rule_scores) {
    handle.rule_scores.push_back({rule.c_str(), score});
  }
  handle.predictions = to_c(last.predictions);
  handle.detections = to_c(last.detections);
  return handle.shown.emplace(infer_moderation{
      .verdict = static_cast<infer_verdict>(INFER_ALLOW + static_cast<int>(last.verdict)),
      .rule = last.rule.c_str(),
      .score = last.score.value_or(-1),
      .rule_scores = handle.rule_scores.data(),
      .rule_count = handle.rule_scores.size(),
      .frames_seen = last.frames.seen,
      .frames_total = last.frames.total,
      .worst_frame = last.frames.worst,
      .worst_seconds = last.frames.worst_seconds,
      .predictions = handle.predictions.data(),
      .prediction_count = handle.predictions.size(),
      .placement = {last.placement.device.c_str(), last.placement.reason.c_str()},
      .error = last.error ? status_for(last.error->code()) : INFER_OK,
      .error_message = last.error ? last.error->what() : "",
      .view = last.view.name.c_str(),
      .view_box = {box[0], box[1], box[2], box[3]},
      .views = last.views,
      .detections = handle.detections.data(),
      .detection_count = handle.detections.size(),
      .embedding = last.embedding.data(),
      .embedding_length = last.embedding.size(),
      .sha256 = last.identity.sha256.c_str(),
      .format = last.identity.format.c_str(),
      .width = last.identity.width,
      .height = last.identity.height,
      .match = last.match ? last.match->hash.c_str() : "",
      .match_distance = last.match ? last.match->distance : 0,
      .model = last.model,
      .model_digest = last.model_digest.c_str(),
      .policy_digest = last.policy_digest.c_str()});
}

}  // namespace
}  // namespace infer::c

using namespace infer::c;

infer_status infer_moderator_create(const infer_model* model, const char* const* settings,
                                    infer_moderator** moderator) {
  const char* const name = "";
  return infer_moderator_create_for_models(&model, &name, 1, settings, moderator);
}

infer_status infer_moderator_create_for_models(const infer_model* const* models,
                                               const char* const* names, size_t count,
                                               const char* const* settings,
                                               infer_moderator** moderator) {
  using namespace infer;
  return create(moderator, [&] {
    Policy policy;
    ClassifierOptions classifier;
    std::vector<std::string> own;
    apply_all(options::policy(policy) + options::lists(policy) +
                  options::of_classifier(classifier) + options::model_settings(own),
              settings);
    std::vector<std::string> all_names(count);
    for (std::size_t i = 0; i < count; ++i)
      all_names[i] = given(given(names, "names")[i], "a name");
    std::vector<NamedPredictor> named;
    named.reserve(count);
    for (const std::string& name : all_names) {
      const Model& model = given(given(models, "models")[named.size()], "model")->model;
      named.push_back(
          {name, Predictor(model, options::options_for_model(name, all_names, classifier, own))});
    }
    return infer_moderator{Moderator(named, policy)};
  });
}

void infer_moderator_free(infer_moderator* moderator) { delete moderator; }

infer_status infer_moderate(infer_moderator* moderator, const void* picture, size_t size,
                            const infer_moderation** result) {
  return status_of([&] {
    *given(result, "result") = nullptr;
    given(moderator, "moderator");
    moderator->last = moderator->moderator.moderate(contents(picture, size));
    *result = &show_last(*moderator);
  });
}

infer_status infer_censor(infer_moderator* moderator, const void* picture, size_t size,
                          infer_image* copy) {
  return status_of([&] {
    *given(copy, "copy") = {};
    infer::Moderator& own = given(moderator, "moderator")->moderator;
    infer::PictureReader reader(contents(picture, size), own.setup().limits);
    *copy = to_c(moderator->copy = own.censor(reader));
  });
}
