#include "pictures/moderation/judge.h"

#include <algorithm>
#include <cmath>

#include "base/digest.h"
#include "base/error.h"
#include "pictures/moderation/labels.h"
#include "pictures/moderation/rules.h"

namespace infer {

Judge::Judge(const Policy& policy, std::span<const Juror> jurors)
    : jurors_(jurors.begin(), jurors.end()),
      policy_(settle_policy(policy, jurors)),
      digest_(sha256_of(as_bytes(to_json(policy_)))) {
  const std::vector<Rule>& rules = policy_.rules;
  if (rules.empty()) {
    fail(ErrorCode::bad_config,
         "the model's labels have no default policy; name the unsafe ones, or give a policy");
  }
  std::vector<LabelIndex> labels;
  labels.reserve(jurors_.size());
  for (const Juror& juror : jurors_) labels.emplace_back(juror.labels);
  for (const Rule& rule : rules) {
    const std::size_t model =
        jurors.size() > 1 ? std::ranges::find(jurors, rule.model, &Juror::name) - jurors.begin()
                          : 0;
    Clause& clause = clauses_.emplace_back(Clause{model, labels[model].classes_named(rule.labels)});
    if (!rule.confirms.empty())
      clause.confirmed = std::ranges::find(rules, rule.confirms, &Rule::name) - rules.begin();
  }
}

std::vector<float> Judge::class_scores(std::size_t model, const Answer& answer) const {
  const Juror& juror = jurors_.at(model);
  if (!juror.has_boxes && answer.predictions.size() != juror.labels.size()) {
    fail(ErrorCode::bad_argument, "a verdict needs the scores of all {} classes, not of {}",
         juror.labels.size(), answer.predictions.size());
  }
  std::vector<float> scores(juror.labels.size(), juror.has_boxes ? 0 : NAN);
  const auto note = [&](const auto& each) {
    if (each.index >= 0 && each.index < std::ssize(scores))
      scores[each.index] = std::fmax(scores[each.index], each.score);
  };
  std::ranges::for_each(answer.predictions, note);
  std::ranges::for_each(answer.detections, note);
  return scores;
}

bool Judge::applies(std::size_t rule, const Identity& picture) const {
  return applies_to(policy_.rules[rule], std::max(std::min(picture.width, picture.height), 1));
}

Judge::Scores Judge::rule_scores(std::size_t model, const Identity& picture,
                                 std::span<const float> class_scores) const {
  if (model >= jurors_.size() || class_scores.size() != jurors_[model].labels.size()) {
    fail(ErrorCode::bad_argument, "the scores are not those of the model's classes");
  }
  Scores scores = blank();
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (clauses_[i].model != model || !applies(i, picture)) continue;
    float sum = 0;
    float highest = 0;
    for (const int index : clauses_[i].classes) {
      sum += class_scores[index];
      highest = std::max(highest, class_scores[index]);
    }
    if (std::isnan(sum)) fail(ErrorCode::bad_output, "the scores are NaN");
    scores[i] = std::min(policy_.rules[i].combine == Rule::Combine::max ? highest : sum, 1.0F);
  }
  return scores;
}

Verdict Judge::verdict_of(std::size_t rule, float score) const {
  const Rule& own = policy_.rules[rule];
  if (own.block && score >= *own.block) return Verdict::block;
  return own.review && score >= *own.review ? Verdict::review : Verdict::allow;
}

bool Judge::needs(std::size_t model, const Identity& picture, const Scores& highest) const {
  for (std::size_t i = 0; i < clauses_.size(); ++i) {
    const std::optional<std::size_t> first = clauses_[i].confirmed;
    const bool is_asked =
        !first || (highest[*first] && verdict_of(*first, *highest[*first]) != Verdict::allow);
    if (clauses_[i].model == model && applies(i, picture) && is_asked) return true;
  }
  return false;
}

Judge::Finding Judge::finding(std::size_t rule, const Scores& highest) const {
  Finding mildest{verdict_of(rule, *highest[rule]), *highest[rule], rule};
  for (std::size_t i = 0; i < clauses_.size(); ++i) {
    if (clauses_[i].confirmed == rule && highest[i] &&
        verdict_of(i, *highest[i]) < mildest.verdict) {
      mildest = {verdict_of(i, *highest[i]), *highest[i], i};
    }
  }
  return mildest;
}

bool Judge::is_blocked(const Identity& picture, const Scores& highest) const {
  const auto blocks = [&](std::size_t i) {
    return highest[i] && verdict_of(i, *highest[i]) == Verdict::block;
  };
  for (std::size_t rule = 0; rule < clauses_.size(); ++rule) {
    bool is_sure = !clauses_[rule].confirmed && blocks(rule);
    for (std::size_t i = 0; is_sure && i < clauses_.size(); ++i) {
      is_sure = clauses_[i].confirmed != rule || !applies(i, picture) || blocks(i);
    }
    if (is_sure) return true;
  }
  return false;
}

bool Judge::fires(std::size_t rule, const Scores& highest) const {
  return !clauses_[rule].confirmed && highest[rule] &&
         finding(rule, highest).verdict != Verdict::allow;
}

std::optional<std::size_t> Judge::decide(const Scores& highest, Moderation& result) const {
  std::optional<Finding> gravest;
  result.rule_scores.clear();
  for (std::size_t i = 0; i < clauses_.size(); ++i) {
    if (highest[i]) result.rule_scores.push_back({policy_.rules[i].name, *highest[i]});
    if (!highest[i] || clauses_[i].confirmed) continue;
    const Finding next = finding(i, highest);
    if (!gravest ||
        std::pair(next.verdict, next.score) > std::pair(gravest->verdict, gravest->score))
      gravest = next;
  }
  if (!gravest && !result.error)
    result.error = Error(ErrorCode::bad_argument, "no view of the picture has been seen");
  result.policy_digest = digest_;
  if (gravest) {
    result.verdict = gravest->verdict;
    result.rule = gravest->verdict != Verdict::allow ? policy_.rules[gravest->rule].name : "";
    result.score = gravest->score;
    result.model = clauses_[gravest->rule].model;
  }
  if (result.error && (!gravest || result.verdict < *policy_.on_error)) {
    result.verdict = *policy_.on_error;
    result.rule = Policy::error_rule;
    result.score.reset();
  }
  return gravest ? std::optional(gravest->rule) : std::nullopt;
}

bool Judge::has_class(std::size_t rule, int index) const {
  return std::ranges::binary_search(clauses_[rule].classes, index);
}

float Judge::min_score(std::size_t model) const {
  float least = jurors_[model].has_boxes ? 1 : -HUGE_VALF;
  for (std::size_t i = 0; i < clauses_.size(); ++i) {
    const Rule& rule = policy_.rules[i];
    if (clauses_[i].model == model)
      least = std::min({least, rule.review.value_or(1), rule.block.value_or(1)});
  }
  return least;
}

void keep_highest(Judge::Scores& highest, const Judge::Scores& scores) {
  std::ranges::transform(highest, scores, highest.begin(), std::ranges::max);
}

Rulebook::Rulebook(const Policy& policy, std::span<const Juror> models)
    : judge_(guarded([&] { return std::make_shared<const Judge>(policy, models); })) {}

Moderation Rulebook::judge(const Observation& observation) const {
  return guarded([&] {
    Judge::Scores highest = judge_->blank();
    for (const auto& [model, is_turned, scores] : observation.views) {
      if (!is_turned || policy().turns)
        keep_highest(highest, judge_->rule_scores(model, observation.identity, scores));
    }
    Moderation result{.error = observation.error, .identity = observation.identity};
    judge_->decide(highest, result);
    return result;
  });
}

const Policy& Rulebook::policy() const noexcept { return judge_->policy(); }

}  // namespace infer
