#include "frontend/result.h"

#include "frontend/json.h"

namespace infer::cli {
namespace {

template <typename Result>
Json scores_json(std::string_view file, const Result& result) {
  Json json{{"file", file}};
  if (result.error) {
    json["error"] = {{"code", code_of(*result.error)}, {"message", result.error->what()}};
    return json;
  }
  add_placement(json, result.placement);
  for (const Prediction& p : result.predictions) {
    json["predictions"].push_back({{"index", p.index}, {"label", p.label}, {"score", p.score}});
  }
  return json;
}

}  // namespace

std::string_view code_of(const Error& error) {
  return error.code() == ErrorCode::bad_argument ? "bad_request" : to_string(error.code());
}

std::string json_line(std::string_view file, const Classification& result) {
  return to_text(scores_json(file, result));
}

std::string json_line(std::string_view file, const Moderation& result) {
  Json json = scores_json(file, result);
  json["verdict"] = to_string(result.verdict);
  json["score"] = result.score ? Json(*result.score) : Json();
  json["rule"] = result.rule.empty() ? Json() : Json(result.rule);
  json["frames"] = {{"seen", result.frames.seen}, {"total", result.frames.total}};
  if (result.frames.seen > 0) json["frames"]["worst"] = result.frames.worst;
  for (const auto& [rule, score] : result.rule_scores) json["rule_scores"][rule] = score;
  return to_text(json);
}

}  // namespace infer::cli
