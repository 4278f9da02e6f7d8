#include "moderation/judge.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "moderation/labels.h"

namespace infer {
namespace {

Verdict verdict_of(const Rule& rule, float score) {
  if (rule.block && score >= *rule.block) return Verdict::block;
  return rule.review && score >= *rule.review ? Verdict::review : Verdict::allow;
}

}  // namespace

Judge::Judge(const Policy& policy, const Predictor::Setup& setup)
    : class_count_(setup.labels.size()),
      has_boxes_(setup.task == ModelTask::boxes),
      min_score_(has_boxes_ ? 1 : -HUGE_VALF) {
  if (setup.task != ModelTask::classes && !has_boxes_) {
    fail(ErrorCode::bad_config, "a verdict needs classes or boxes, and the model gives {}",
         setup.output_summary);
  }
  policy_ = settle_policies(policy, {&setup.labels, 1})[0];
  if (policy_.rules.empty()) {
    fail(ErrorCode::bad_config,
         "the model's labels have no default policy; name the unsafe ones, or give a policy");
  }
  const LabelIndex index(setup.labels);
  for (Rule& rule : policy_.rules) {
    classes_.push_back(index.classes_named(rule.labels));
    if (has_boxes_ || !rule.combine)
      rule.combine = setup.is_multi_label ? Rule::Combine::max : Rule::Combine::sum;
    min_score_ = std::min({min_score_, rule.review.value_or(1), rule.block.value_or(1)});
  }
}

std::vector<Judge::Finding> Judge::findings(const Answer& answer) const {
  if (!has_boxes_ && answer.predictions.size() != class_count_) {
    fail(ErrorCode::bad_argument, "a verdict needs the scores of all {} classes, not of {}",
         class_count_, answer.predictions.size());
  }
  std::vector<float> scores(class_count_, has_boxes_ ? 0 : NAN);
  const auto note = [&](const auto& each) {
    if (each.index >= 0 && each.index < std::ssize(scores))
      scores[each.index] = std::fmax(scores[each.index], each.score);
  };
  std::ranges::for_each(answer.predictions, note);
  std::ranges::for_each(answer.detections, note);
  std::vector<Finding> found;
  found.reserve(classes_.size());
  for (const std::vector<int>& classes : classes_) {
    const Rule& rule = policy_.rules[found.size()];
    float sum = 0;
    float highest = 0;
    for (const int index : classes) {
      sum += scores[index];
      highest = std::max(highest, scores[index]);
    }
    if (std::isnan(sum)) fail(ErrorCode::bad_output, "the scores are NaN");
    const float score = std::min(rule.combine == Rule::Combine::max ? highest : sum, 1.0F);
    found.push_back({score, verdict_of(rule, score)});
  }
  return found;
}

bool Judge::objects_to(const Detection& found) const {
  for (std::size_t i = 0; i < classes_.size(); ++i) {
    if (std::ranges::binary_search(classes_[i], found.index) &&
        verdict_of(policy_.rules[i], found.score) != Verdict::allow)
      return true;
  }
  return false;
}

}  // namespace infer
