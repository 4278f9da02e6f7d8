#pragma once

#include <span>
#include <vector>

#include "infer/classifier.h"
#include "infer/policy.h"

namespace infer {

/// A policy, fitted to the classes of one model.
class Judge {
 public:
  struct Finding {
    float score;
    Verdict verdict;
  };

  /// Throws bad_config unless the policy has a rule for these labels.
  Judge(const Policy& policy, const std::vector<std::string>& labels);

  [[nodiscard]] const Policy& policy() const { return policy_; }

  /// What each rule finds in one view. Throws unless every class has a score.
  [[nodiscard]] std::vector<Finding> findings(std::span<const Prediction> every_class) const;

 private:
  Policy policy_;
  std::size_t class_count_;
  std::vector<std::vector<int>> classes_;  // Of each rule.
};

}  // namespace infer
