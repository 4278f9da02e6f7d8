#include "server/result.h"

#include <algorithm>
#include <tuple>

#include "server/json.h"

namespace infer::server {

std::string to_text(const Result& result) {
  Json json{{"file", result.file}};
  if (result.error) {
    json["error"] = {{"code", result.error->code()}, {"message", result.error->what()}};
  } else {
    add_placement(json, result.placement);
    for (const Prediction& p : result.predictions) {
      json["predictions"].push_back({{"index", p.index}, {"label", p.label}, {"score", p.score}});
    }
  }
  if (const auto& judgement = result.judgement) {
    json["verdict"] = to_string(judgement->verdict);
    json["score"] = judgement->score ? Json(*judgement->score) : Json();
    json["rule"] = judgement->rule.empty() ? Json() : Json(judgement->rule);
    json["frames"] = {{"seen", judgement->frames_seen}, {"total", judgement->frames_total}};
    if (judgement->frames_seen > 0) {
      json["frames"]["worst"] = judgement->worst_frame;
      for (const auto& [rule, score] : judgement->rule_scores) json["rule_scores"][rule] = score;
    }
  }
  return to_text(json);
}

Assessment::Assessment(std::string file, const Policy* policy, std::size_t top)
    : policy_(policy), top_(top), result_{std::move(file)} {
  if (policy_ == nullptr) return;
  result_.judgement = Judgement{};
  for (const Rule& rule : policy_->rules) result_.judgement->rule_scores.emplace_back(rule.name, 0);
}

std::vector<int> Assessment::choose_frames(const PictureReader& picture) {
  if (policy_ == nullptr) return {0};
  result_.judgement->frames_total = picture.frames();
  return policy_->sample(picture.frames());
}

void Assessment::see(int frame, Ranking ranking, const Placement& placement) {
  if (ranking.error) return fail(Refusal(*ranking.error));
  std::vector<Prediction>& predictions = ranking.predictions;
  if (policy_ != nullptr && !judge(frame, predictions)) return;
  if (top_ > 0 && top_ < predictions.size()) predictions.resize(top_);
  result_.predictions = predictions;  // A copy has no spare capacity.
  result_.placement = placement;
}

/// Returns whether this frame is the worst so far.
bool Assessment::judge(int frame, std::span<const Prediction> all_classes) {
  Judgement& worst = *result_.judgement;
  ++worst.frames_seen;
  bool is_worst = false;
  for (std::size_t i = 0; i < policy_->rules.size(); ++i) {
    const Rule& rule = policy_->rules[i];
    const float score = rule.score(all_classes);
    const Verdict verdict = rule.verdict(score);
    worst.rule_scores[i].second = std::max(worst.rule_scores[i].second, score);
    if (worst.score && std::tuple(verdict, score, -frame) <=
                           std::tuple(worst.verdict, *worst.score, -worst.worst_frame)) {
      continue;
    }
    worst.verdict = verdict;
    worst.rule = verdict == Verdict::allow ? "" : rule.name;
    worst.score = score;
    worst.worst_frame = frame;
    is_worst = true;
  }
  return is_worst;
}

void Assessment::fail(const Refusal& refusal) {
  if (!result_.error) result_.error = refusal;
}

Result Assessment::result() const {
  Result result = result_;
  if (!result.error) return result;
  result.predictions.clear();
  if (auto& judgement = result.judgement; judgement && judgement->verdict < policy_->on_error) {
    judgement->verdict = policy_->on_error;
    judgement->rule = Policy::error_rule;
    judgement->score.reset();
  }
  return result;
}

}  // namespace infer::server
