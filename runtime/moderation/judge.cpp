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

Judge::Judge(const Policy& policy, const std::vector<std::string>& labels)
    : policy_(settle_policies(policy, {&labels, 1})[0]), class_count_(labels.size()) {
  if (policy_.rules.empty()) {
    fail(ErrorCode::bad_config,
         "the model's labels have no default policy; name the unsafe ones, or give a policy");
  }
  const LabelIndex index(labels);
  for (const Rule& rule : policy_.rules) classes_.push_back(index.classes_named(rule.labels));
}

std::vector<Judge::Finding> Judge::findings(std::span<const Prediction> every_class) const {
  if (every_class.size() != class_count_) {
    fail(ErrorCode::bad_argument, "a verdict needs the scores of all {} classes, not of {}",
         class_count_, every_class.size());
  }
  std::vector<float> scores(class_count_, NAN);
  for (const Prediction& p : every_class) {
    if (p.index >= 0 && p.index < std::ssize(scores)) scores[p.index] = p.score;
  }
  std::vector<Finding> found;
  found.reserve(classes_.size());
  for (const std::vector<int>& classes : classes_) {
    float sum = 0;
    for (const int index : classes) sum += scores[index];
    if (std::isnan(sum)) fail(ErrorCode::bad_output, "the scores are NaN");
    sum = std::min(sum, 1.0F);
    found.push_back({sum, verdict_of(policy_.rules[found.size()], sum)});
  }
  return found;
}

}  // namespace infer
