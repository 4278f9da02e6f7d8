#include "infer/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "moderation/labels.h"
#include "moderation/policy_file.h"
#include "moderation/rules.h"
#include "options/names.h"

namespace infer {
namespace {

using Labels = std::vector<std::string>;

[[noreturn]] void reject_unfitting(const Rule& rule, std::span<const LabelIndex> models) {
  for (const std::string& name : rule.labels) {
    const auto has_it = [&](const LabelIndex& model) { return model.has_all({&name, 1}); };
    if (std::ranges::any_of(models, has_it)) continue;
    Labels known;
    for (const LabelIndex& model : models) {
      known.insert(known.end(), model.labels().begin(), model.labels().end());
    }
    constexpr std::size_t most_shown = 20;
    if (known.size() > most_shown) {
      known.resize(most_shown);
      known.emplace_back("...");
    }
    fail(ErrorCode::bad_config, "the policy names an unknown label, '{}'; the labels are: {}", name,
         fmt::join(known, "; "));
  }
  fail(ErrorCode::bad_config, "no one model has all the labels of rule '{}'", rule.name);
}

Rule usual_rule(std::string name, Labels labels) {
  return {std::move(name), std::move(labels), Policy::default_review, Policy::default_block};
}

std::vector<Rule> default_rules(const LabelIndex& model) {
  const auto has_all = [&](const Labels& names) { return model.has_all(names); };
  if (model.labels().size() == 5 && has_all({"porn", "hentai", "sexy"})) {
    return {usual_rule("explicit", {"porn", "hentai"}),
            {.name = "suggestive", .labels = {"sexy"}, .review = Policy::default_block}};
  }
  if (model.labels().size() == 2 && has_all({"nsfw"}) &&
      (has_all({"normal"}) || has_all({"sfw"}))) {
    return {usual_rule("nsfw", {"nsfw"})};
  }
  const Labels exposed{"ANUS_EXPOSED", "BUTTOCKS_EXPOSED", "FEMALE_BREAST_EXPOSED",
                       "FEMALE_GENITALIA_EXPOSED", "MALE_GENITALIA_EXPOSED"};
  if (has_all(exposed)) return {{"exposed", exposed, 0.3F, 0.6F, Rule::Combine::max}};
  return {};
}

void move_thresholds(Rule& rule, const Policy& given) {
  if (rule.review && given.review) rule.review = given.review;
  if (rule.block && given.block) rule.block = given.block;
  if (!rule.review || !rule.block || *rule.review <= *rule.block) return;
  if (!given.block || given.review) {
    fail(ErrorCode::bad_config, "rule '{}' would review from {} but block from {}, which is lower",
         rule.name, *rule.review, *rule.block);
  }
  rule.review = rule.block;
}

/// A rule gets no threshold that it did not have. One that only reviews is on a scale of its own,
/// and so stays as it is wherever another can block.
void move_thresholds(std::vector<Policy>& policies, const Policy& given) {
  std::vector<Rule*> rules;
  for (Policy& policy : policies) {
    for (Rule& rule : policy.rules) rules.push_back(&rule);
  }
  const auto any = [&](bool (*holds)(const Rule*)) { return std::ranges::any_of(rules, holds); };
  const auto check = [&](const std::optional<float>& moved, bool is_there, std::string_view name) {
    if (!moved || is_there || rules.empty()) return;
    fail(ErrorCode::bad_config, "{0} {1} would change nothing: no rule has a {0} threshold", name,
         *moved);
  };
  check(given.review, any([](const Rule* rule) { return rule->review.has_value(); }), "review");
  check(given.block, any([](const Rule* rule) { return rule->block.has_value(); }), "block");
  const bool some_have_both = any([](const Rule* rule) { return rule->review && rule->block; });
  for (Rule* rule : rules) {
    if (rule->block || !some_have_both) move_thresholds(*rule, given);
  }
}

/// `given` laid over its file. The rules are not yet fitted to a model.
Policy merged(const Policy& given) {
  Policy whole;
  if (!given.file.empty()) {
    const std::string text = read_text_file(given.file);
    whole = about(given.file.string(), [&] { return parse_policy(text); });
  }
  if (!given.rules.empty()) whole.rules = given.rules;
  if (!given.unsafe.empty()) whole.rules = {usual_rule("unsafe", given.unsafe)};
  whole.on_error = given.on_error.value_or(whole.on_error.value_or(Policy::default_on_error));
  whole.frames = given.frames.value_or(whole.frames.value_or(Policy::default_frames));

  complete_rules(whole.rules);
  check_threshold(given.review, "review");
  check_threshold(given.block, "block");
  if (whole.on_error != Verdict::review && whole.on_error != Verdict::block) {
    fail(ErrorCode::bad_config, "on_error must be review or block");
  }
  if (*whole.frames < 0) fail(ErrorCode::bad_config, "frames cannot be {}", *whole.frames);
  return whole;
}

}  // namespace

std::string_view to_string(Verdict verdict) noexcept { return options::name_of(verdict); }

std::vector<Policy> settle_policies(const Policy& policy, std::span<const Labels> labels) {
  return guarded([&] {
    Policy common = merged(policy);
    const std::vector<Rule> given = std::exchange(common.rules, {});
    std::vector<Policy> policies(labels.size(), common);
    const std::vector<LabelIndex> models(labels.begin(), labels.end());
    for (const Rule& rule : given) {
      bool fits_any = false;
      for (std::size_t i = 0; i < labels.size(); ++i) {
        if (!models[i].has_all(rule.labels)) continue;
        policies[i].rules.push_back(rule);
        fits_any = true;
      }
      if (!fits_any) reject_unfitting(rule, models);
    }
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (policies[i].rules.empty()) policies[i].rules = default_rules(models[i]);
    }
    move_thresholds(policies, policy);
    return policies;
  });
}

}  // namespace infer
