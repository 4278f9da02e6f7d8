// The search for the thresholds that reach a user's targets.
#pragma once

#include <span>

#include "evaluate/measures.h"

namespace infer::cli {

struct Target {
  Verdict level;       ///< `review` counts the flagged pictures, and `block` the blocked ones.
  bool is_for_recall;  ///< At least `share` of the bad, or else at most `share` of the good.
  double share;
};

struct Tuning {
  std::vector<Target> targets;
  std::optional<Policy> policy{};           ///< Nothing if none reaches all the targets.
  std::optional<float> review_threshold{};  ///< If it has a target, as with the next.
  std::optional<float> block_threshold{};
  Tally tally{};
  /// Why there is no policy, or why other pictures may well miss a target. Empty if they should
  /// not.
  std::string doubt{};
};

/// `targets` has at most one for each level, and the one for `block` comes first.
/// Throws bad_argument if the pictures or the rules that a target needs are missing.
Tuning tune(const Evidence& evidence, const Policy& policy, std::span<const Target> targets);

}  // namespace infer::cli
