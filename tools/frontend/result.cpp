#include "frontend/result.h"

#include "base/text.h"

namespace infer::cli {
namespace {

Json box_json(const Box& box) { return std::vector(box.begin(), box.end()); }

template <typename Result>
Json scores_json(std::string_view file, const Result& result, ModelTask task) {
  Json json{{"file", name_as_utf8(file)}};
  if (result.error) {
    json.add({{"error", error_json(*result.error)}});
    return json;
  }
  if (!result.placement.device.empty()) add_placement(json, result.placement);
  Json predictions = Json::array();
  for (const Prediction& p : result.predictions) {
    predictions.push({{"index", p.index}, {"label", p.label}, {"score", p.score}});
  }
  if (task == ModelTask::classes) json.add({{"predictions", predictions}});
  Json detections = Json::array();
  for (const Detection& d : result.detections) {
    detections.push(
        {{"index", d.index}, {"label", d.label}, {"score", d.score}, {"box", box_json(d.box)}});
  }
  if (task == ModelTask::boxes) json.add({{"detections", detections}});
  if (!result.embedding.empty()) json.add({{"embedding", result.embedding}});
  return json;
}

}  // namespace

std::string_view code_of(const Error& error) {
  return error.code() == ErrorCode::bad_argument ? "bad_request" : to_string(error.code());
}

Json result_json(std::string_view file, const PlacedAnswer& result, ModelTask task) {
  return scores_json(file, result, task);
}

Json error_json(const Error& error) {
  return {{"code", code_of(error)}, {"message", error.what()}};
}

void add_identity(Json& json, const Identity& identity) {
  if (!identity.sha256.empty()) json.add({{"sha256", identity.sha256}});
  if (identity.format.empty()) return;
  json.add({{"format", identity.format}, {"width", identity.width}, {"height", identity.height}});
}

Json result_json(std::string_view file, const Moderation& result, const Moderator& moderator) {
  Json json = scores_json(file, result, moderator.setup(result.model).task);
  Json frames{{"seen", result.frames.seen}, {"total", result.frames.total}};
  if (!result.view.name.empty()) {
    frames.add({{"worst", result.frames.worst}, {"seconds", result.frames.worst_seconds}});
  }
  json.add({{"verdict", to_string(result.verdict)},
            {"score", result.score},
            {"rule", result.rule.empty() ? Json() : Json(result.rule)},
            {"frames", frames}});
  add_identity(json, result.identity);
  if (moderator.jurors().size() > 1) json.add({{"model", moderator.jurors()[result.model].name}});
  json.add({{"model_digest", result.model_digest}, {"policy_digest", result.policy_digest}});
  if (const auto& match = result.match)
    json.add({{"match", {{"hash", match->hash}, {"distance", match->distance}}}});
  if (result.view.name.empty()) return json;
  Json rule_scores = Json::object();
  for (const auto& [rule, score] : result.rule_scores) rule_scores.add({{rule, score}});
  json.add({{"view", {{"name", result.view.name}, {"box", box_json(result.view.box)}}},
            {"views", result.views},
            {"rule_scores", rule_scores}});
  return json;
}

}  // namespace infer::cli
