#include "evaluate/tuning.h"

#include "base/error.h"

namespace infer::cli {
namespace {

const char* kind_for(const Target& target) { return target.is_for_recall ? "bad" : "good"; }

Share share_for(const Target& target, const Tally& tally) {
  return (target.is_for_recall ? tally.bad : tally.good).at_least(target.level);
}

bool misses(const Target& target, double share) {
  constexpr double rounding = 1e-9;
  return target.is_for_recall ? share < target.share - rounding : share > target.share + rounding;
}

/// Empty if other pictures should reach the target too.
std::string doubt_about(const Target& target, Share share) {
  const std::optional<std::size_t> needed =
      pictures_needed(target.is_for_recall ? target.share : 1 - target.share);
  if (!needed || share.of < *needed) {
    return fmt::format("There are too few {} pictures to tell: {}, where it takes {}.",
                       kind_for(target), share.of,
                       needed ? fmt::format("at least {}", *needed) : "all that there are");
  }
  const double worst = target.is_for_recall ? share.interval().first : share.interval().second;
  if (!misses(target, worst)) return "";
  return fmt::format(
      "On other {} pictures, the {} share may well be {:.1f}%. More pictures would narrow that.",
      kind_for(target), target.level == Verdict::block ? "blocked" : "flagged", 100 * worst);
}

}  // namespace

Tuning tune(const Evidence& evidence, const Policy& policy, std::span<const Target> targets) {
  Tuning tuning{{targets.begin(), targets.end()}};
  const auto failure = [&](std::string doubt) {
    return Tuning{.targets = tuning.targets, .doubt = std::move(doubt)};
  };
  Trial trial(evidence, policy);
  for (const Target& target : targets) {
    if (share_for(target, trial.tally()).of == 0)
      fail(ErrorCode::bad_argument, "that target needs {} pictures", kind_for(target));
    if (target.level == Verdict::block && !trial.can_block())
      fail(ErrorCode::bad_argument, R"(that target needs a rule with a "block" threshold)");
    const std::optional<float> threshold =
        target.is_for_recall ? trial.threshold_for_recall(target.level, target.share)
                             : trial.threshold_for_false_alarms(target.level, target.share);
    if (!threshold) {
      return failure(
          "No threshold reaches that: errors, scores of 1 or rules that do not move stand in the "
          "way.");
    }
    (target.level == Verdict::block ? tuning.block_threshold : tuning.review_threshold) = threshold;
    trial = Trial(evidence, trial.with_threshold(target.level, *threshold));
  }
  if (tuning.block_threshold)
    tuning.block_threshold = std::max(tuning.block_threshold, tuning.review_threshold);

  tuning.policy = trial.policy();
  tuning.tally = trial.tally();
  for (const Target& target : targets) {
    const Share share = share_for(target, tuning.tally);
    if (misses(target, share.value()))
      return failure("No thresholds reach both targets, since a blocked picture is flagged too.");
    const std::string doubt = doubt_about(target, share);
    tuning.doubt += doubt.empty() || tuning.doubt.empty() ? doubt : " " + doubt;
  }
  return tuning;
}

}  // namespace infer::cli
