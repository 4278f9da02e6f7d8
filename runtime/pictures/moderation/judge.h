#pragma once

#include <span>
#include <vector>

#include "infer/moderator.h"

namespace infer {

/// A policy, fitted to the classes of its models. A verdict follows from each rule's highest score.
class Judge {
 public:
  /// One for each rule. Nothing where it has not been asked.
  using Scores = std::vector<std::optional<float>>;

  struct Finding {
    Verdict verdict;
    float score;
    std::size_t rule;
  };

  /// Throws bad_config unless there is a rule.
  Judge(const Policy& policy, std::span<const Juror> jurors);

  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const std::string& digest() const { return digest_; }
  [[nodiscard]] std::span<const Juror> jurors() const { return jurors_; }
  [[nodiscard]] std::size_t model_of(std::size_t rule) const { return clauses_[rule].model; }
  [[nodiscard]] Scores blank() const { return Scores(clauses_.size()); }

  /// Of each class, or of its best box. Throws unless a classifier's answer has them all.
  [[nodiscard]] std::vector<float> class_scores(std::size_t model, const Answer& answer) const;

  /// What the model's rules for this picture make of one view.
  [[nodiscard]] Scores rule_scores(std::size_t model, const Identity& picture,
                                   std::span<const float> class_scores) const;

  /// Whether it has a rule for the picture that is a first opinion, or a second on what has fired.
  [[nodiscard]] bool needs(std::size_t model, const Identity& picture, const Scores& highest) const;

  /// Whether no further score can undo a block.
  [[nodiscard]] bool is_blocked(const Identity& picture, const Scores& highest) const;

  /// Writes the verdict, with its rule and scores, into `result`, and heeds its error. Returns the
  /// rule that gave the score, if one did.
  std::optional<std::size_t> decide(const Scores& highest, Moderation& result) const;

  [[nodiscard]] Verdict verdict_of(std::size_t rule, float score) const;

  /// Whether the rule's verdict stands, after any second opinion.
  [[nodiscard]] bool fires(std::size_t rule, const Scores& highest) const;
  [[nodiscard]] bool has_class(std::size_t rule, int index) const;

  /// Nothing that scores less bears on a verdict.
  [[nodiscard]] float min_score(std::size_t model) const;

 private:
  struct Clause {
    std::size_t model;
    std::vector<int> classes;
    std::optional<std::size_t> confirmed{};  ///< The rule on which it is a second opinion.
  };

  [[nodiscard]] bool applies(std::size_t rule, const Identity& picture) const;
  /// Of a first opinion that has a score, or of its mildest second.
  [[nodiscard]] Finding finding(std::size_t rule, const Scores& highest) const;

  std::vector<Juror> jurors_;
  Policy policy_;
  std::string digest_;
  std::vector<Clause> clauses_;  // One for each rule.
};

void keep_highest(Judge::Scores& highest, const Judge::Scores& scores);

}  // namespace infer
