#pragma once

#include <span>
#include <vector>

#include "infer/policy.h"
#include "infer/predictor.h"

namespace infer {

/// A policy, fitted to the classes of one model.
class Judge {
 public:
  struct Finding {
    float score;
    Verdict verdict;
  };

  /// Throws bad_config unless the policy has a rule for the model.
  Judge(const Policy& policy, const Predictor::Setup& setup);

  [[nodiscard]] const Policy& policy() const { return policy_; }

  /// What each rule finds in one view. Throws unless a classifier's answer has every class.
  [[nodiscard]] std::vector<Finding> findings(const Answer& answer) const;

  /// Whether a rule fires on this box.
  [[nodiscard]] bool objects_to(const Detection& found) const;

  /// Nothing that scores less bears on a verdict.
  [[nodiscard]] float min_score() const { return min_score_; }

 private:
  Policy policy_;
  std::size_t class_count_;
  bool has_boxes_;
  float min_score_;
  std::vector<std::vector<int>> classes_;  // Of each rule.
};

}  // namespace infer
