#pragma once

#include <span>
#include <vector>

#include "infer/moderator.h"

namespace infer {

/// A policy, bound to the classes of its models. The verdict follows from each rule's highest score
/// in any view.
///
/// A rule with Rule::confirms is a second opinion, and every other rule is a first opinion. A
/// second opinion is evaluated only if its first opinion fires, and can only make that verdict
/// milder.
class Judge {
 public:
  /// A score for each rule, which is empty if the rule has not been evaluated.
  using Scores = std::vector<std::optional<float>>;

  struct Finding {
    Verdict verdict;
    float score;
    std::size_t rule;
  };

  /// Throws bad_config if the policy has no rule for these models.
  Judge(const Policy& policy, std::span<const Juror> jurors);

  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const std::string& digest() const { return digest_; }
  [[nodiscard]] std::span<const Juror> jurors() const { return jurors_; }
  [[nodiscard]] std::size_t model_of(std::size_t rule) const { return clauses_[rule].model; }
  [[nodiscard]] Scores blank() const { return Scores(clauses_.size()); }

  /// Each class's score, or for a detector the score of the class's best box. Throws unless a
  /// classifier's answer has every class.
  [[nodiscard]] std::vector<float> class_scores(std::size_t model, const Answer& answer) const;

  /// One view's score for each of the model's rules that applies to this picture.
  [[nodiscard]] Scores rule_scores(std::size_t model, const Identity& picture,
                                   std::span<const float> class_scores) const;

  /// Whether the model must see the picture: it has a rule that applies, and that is a first
  /// opinion or a second opinion on a rule that has fired.
  [[nodiscard]] bool needs(std::size_t model, const Identity& picture, const Scores& highest) const;

  /// Whether the verdict is `block`, and no further score can change that.
  [[nodiscard]] bool is_blocked(const Identity& picture, const Scores& highest) const;

  /// Writes the verdict, with its rule and scores, into `result`, and applies Policy::on_error if
  /// `result.error` is set. Returns the rule that gave the score, if any did.
  std::optional<std::size_t> decide(const Scores& highest, Moderation& result) const;

  [[nodiscard]] Verdict verdict_of(std::size_t rule, float score) const;

  /// Whether the rule is a first opinion that still flags the picture after any second opinions.
  [[nodiscard]] bool fires(std::size_t rule, const Scores& highest) const;
  [[nodiscard]] bool has_class(std::size_t rule, int index) const;

  /// The score below which the model's boxes cannot affect a verdict. Minus infinity for a
  /// classifier.
  [[nodiscard]] float min_score(std::size_t model) const;

 private:
  struct Clause {
    std::size_t model;
    std::vector<int> classes;
    std::optional<std::size_t> confirmed{};  ///< The rule that this rule confirms.
  };

  [[nodiscard]] bool applies(std::size_t rule, const Identity& picture) const;
  /// The finding of the first opinion `rule`, which must have a score, or that of its mildest
  /// second opinion.
  [[nodiscard]] Finding finding(std::size_t rule, const Scores& highest) const;

  std::vector<Juror> jurors_;
  Policy policy_;
  std::string digest_;
  std::vector<Clause> clauses_;  // One for each rule.
};

void keep_highest(Judge::Scores& highest, const Judge::Scores& scores);

}  // namespace infer
