#include "evaluate/measures.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace infer::cli {
namespace {

constexpr double z = 1.959964;  // The z-score of a two-sided 95% interval.
constexpr float always = 2;
constexpr float never = -1;
constexpr double slack = 1e-9;  // So that 0.07 of 100 pictures is 7.

void count(Tally& tally, const Trial::Case& each) {
  Counts& counts = each.picture->is_bad ? tally.bad : tally.good;
  ++counts.verdicts.at(static_cast<std::size_t>(each.verdict));
  counts.unscored += each.picture->observation.error ? 1 : 0;
}

/// A threshold midway between the two scores: above `low`, and not above `high`.
float between(float low, float high) {
  return std::max(std::midpoint(low, high), std::min(std::nextafter(low, always), high));
}

}  // namespace

std::pair<double, double> Share::interval() const {
  const auto n = static_cast<double>(of);
  const double centre = (value() + z * z / (2 * n)) / (1 + z * z / n);
  const double reach =
      z * std::sqrt(value() * (1 - value()) / n + z * z / (4 * n * n)) / (1 + z * z / n);
  return {count == 0 ? 0 : centre - reach, count == of ? 1 : centre + reach};
}

std::optional<std::size_t> pictures_needed(double share) {
  return share < 1 ? std::optional(static_cast<std::size_t>(std::ceil(z * z * share / (1 - share))))
                   : std::nullopt;
}

Trial::Trial(const Evidence& evidence, const Policy& policy) {
  const Rulebook rulebook(policy, evidence.models);
  policy_ = rulebook.policy();
  if ((policy_.turns && !evidence.policy.turns) || policy_.frames != evidence.policy.frames) {
    throw Error(ErrorCode::bad_config,
                "the policy asks for other turns or frames than the results hold: evaluate the "
                "model under it");
  }
  for (const Evidence::Picture& picture : evidence.pictures) {
    const Moderation result = rulebook.judge(picture.observation);
    cases_.push_back({&picture, result.verdict, score_of(Verdict::review, result),
                      score_of(Verdict::block, result)});
  }
}

bool Trial::can_block() const {
  return std::ranges::any_of(policy_.rules,
                             [](const Rule& rule) { return rule.block.has_value(); });
}

bool Trial::is_movable(const Rule& rule) const { return rule.block || !can_block(); }

float Trial::score_of(Verdict level, const Moderation& result) const {
  const auto own = [&](const Rule& rule, float if_unasked) {
    const auto asked =
        std::ranges::find(result.rule_scores, rule.name, &Moderation::RuleScore::rule);
    if (asked == result.rule_scores.end()) return if_unasked;
    if (level == Verdict::block) return rule.block ? asked->score : never;
    return is_movable(rule) ? asked->score : asked->score >= *rule.review ? always : never;
  };
  float highest = result.error && *policy_.on_error >= level ? always : never;
  for (const Rule& rule : policy_.rules) {
    float score = rule.confirms.empty() ? own(rule, never) : never;
    for (const Rule& second : policy_.rules) {
      if (second.confirms == rule.name) score = std::min(score, own(second, always));
    }
    highest = std::max(highest, score);
  }
  return highest;
}

Policy Trial::with_threshold(Verdict level, float threshold) const {
  Policy moved = policy_;
  for (Rule& rule : moved.rules) {
    if (level == Verdict::block && rule.block) {
      rule.block = threshold;
      rule.review = std::min(rule.review.value_or(threshold), threshold);
    } else if (level == Verdict::review && is_movable(rule)) {
      if (rule.block) rule.block = rule.review ? std::max(*rule.block, threshold) : threshold;
      if (rule.review) rule.review = threshold;
    }
  }
  return moved;
}

Tally Trial::tally() const {
  Tally tally;
  for (const Case& each : cases_) count(tally, each);
  return tally;
}

std::vector<SizeTally> Trial::by_size() const {
  std::vector<SizeTally> sizes{{1, 47}, {48, 95}, {96, 191}, {192, 383}, {384, 1023}, {1024, 0}};
  for (const Case& each : cases_) {
    const Identity& picture = each.picture->observation.identity;
    const int side = std::min(picture.width, picture.height);
    if (side > 0)
      count(std::prev(std::ranges::upper_bound(sizes, side, {}, &SizeTally::from))->tally, each);
  }
  std::erase_if(sizes, [](const SizeTally& size) {
    return size.tally.good.all() + size.tally.bad.all() == 0;
  });
  return sizes;
}

std::vector<float> Trial::scores(Verdict level, bool of_bad) const {
  std::vector<float> all;
  for (const Case& each : cases_) {
    if (each.picture->is_bad == of_bad) all.push_back(each.score_for(level));
  }
  std::ranges::sort(all, std::greater{});
  return all;
}

std::optional<float> Trial::threshold_for_recall(Verdict level, double recall) const {
  const std::vector<float> bad = scores(level, true);
  const auto needed =
      static_cast<std::size_t>(std::ceil(recall * static_cast<double>(bad.size()) - slack));
  const float high = needed == 0 ? 1 : std::min(bad[needed - 1], 1.0F);
  if (high < 0) return std::nullopt;
  float low = 0;
  for (const Case& each : cases_) {
    if (each.score_for(level) < high) low = std::max(low, each.score_for(level));
  }
  return between(low, high);
}

std::optional<float> Trial::threshold_for_false_alarms(Verdict level, double share) const {
  const std::vector<float> good = scores(level, false);
  const auto allowed = static_cast<std::size_t>(share * static_cast<double>(good.size()) + slack);
  if (allowed >= good.size() || good[allowed] < 0) return 0.0F;
  const float low = good[allowed];
  if (low >= 1) return std::nullopt;
  // If no picture scores just above `low`, nothing argues for a much higher threshold.
  float high = std::min(1.0F, std::max(2 * low, 0.01F));
  for (const Case& each : cases_) {
    if (each.score_for(level) > low) high = std::min(high, each.score_for(level));
  }
  return between(low, high);
}

}  // namespace infer::cli
