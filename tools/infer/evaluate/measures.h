// How well a policy does. A picture is *flagged* unless it is allowed.
#pragma once

#include <array>

#include "evaluate/evidence.h"

namespace infer::cli {

struct Share {
  std::size_t count = 0;
  std::size_t of = 0;

  // `of` must not be 0.
  [[nodiscard]] double value() const {
    return static_cast<double>(count) / static_cast<double>(of);
  }
  /// The 95% Wilson score interval.
  [[nodiscard]] std::pair<double, double> interval() const;
};

struct Counts {
  std::array<std::size_t, 3> verdicts{};
  std::size_t unscored = 0;  ///< Pictures with an error. They are counted in `verdicts` too.

  [[nodiscard]] std::size_t all() const { return verdicts[0] + verdicts[1] + verdicts[2]; }
  [[nodiscard]] Share flagged() const { return {verdicts[1] + verdicts[2], all()}; }
  [[nodiscard]] Share blocked() const { return {verdicts[2], all()}; }
  /// Those with this verdict or a worse one, for `review` or `block`.
  [[nodiscard]] Share at_least(Verdict verdict) const {
    return verdict == Verdict::block ? blocked() : flagged();
  }
};

struct Tally {
  Counts good;
  Counts bad;
};

struct SizeTally {
  int from;  ///< The range of the shorter side, in pixels.
  int to;    ///< 0 means no upper bound.
  Tally tally{};
};

/// A policy's verdicts on the evidence. The evidence must outlive the trial.
class Trial {
 public:
  struct Case {
    const Evidence::Picture* picture;
    Verdict verdict;
    /// The highest threshold for `review` that flags the picture. Past 1 if every threshold does,
    /// and below 0 if none does.
    float score;
    float block_score;  ///< Likewise, the highest threshold for `block` that blocks it.

    [[nodiscard]] float score_for(Verdict level) const {
      return level == Verdict::block ? block_score : score;
    }
  };

  /// Throws if the policy asks for views that the evidence lacks.
  Trial(const Evidence& evidence, const Policy& policy);

  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  [[nodiscard]] Tally tally() const;
  /// A tally for each range of sizes that has any pictures.
  [[nodiscard]] std::vector<SizeTally> by_size() const;

  [[nodiscard]] bool can_block() const;
  /// Whether a threshold for `review` moves the rule: those that can block do, or else all.
  [[nodiscard]] bool is_movable(const Rule& rule) const;

  // In these, `level` is `review` or `block`.

  /// The rules' other threshold moves too where it would be on the wrong side of this one.
  [[nodiscard]] Policy with_threshold(Verdict level, float threshold) const;

  // The highest threshold that reaches the recall, and the lowest that keeps within the share. Each
  // lies midway between two pictures' scores. Nothing if there is none.
  [[nodiscard]] std::optional<float> threshold_for_recall(Verdict level, double recall) const;
  [[nodiscard]] std::optional<float> threshold_for_false_alarms(Verdict level, double share) const;

 private:
  [[nodiscard]] float score_of(Verdict level, const Moderation& result) const;
  /// Highest first.
  [[nodiscard]] std::vector<float> scores(Verdict level, bool of_bad) const;

  Policy policy_;
  std::vector<Case> cases_;
};

/// How many pictures must all be judged right to show, with 95% confidence, that the true share is
/// at least `share`. Empty for a share of 1, which no number can show.
std::optional<std::size_t> pictures_needed(double share);

}  // namespace infer::cli
