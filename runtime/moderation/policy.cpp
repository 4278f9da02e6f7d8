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

bool has_all(const Labels& labels, const Labels& names) {
  return classes_named(names, labels).has_value();
}

[[noreturn]] void reject_unfitting(const Rule& rule, std::span<const Labels> models) {
  for (const std::string& name : rule.labels) {
    const auto has_it = [&](const Labels& labels) { return has_all(labels, {name}); };
    if (std::ranges::any_of(models, has_it)) continue;
    Labels known;
    for (const Labels& labels : models) known.insert(known.end(), labels.begin(), labels.end());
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

std::vector<Rule> default_rules(const Labels& labels) {
  if (labels.size() == 5 && has_all(labels, {"porn", "hentai", "sexy"})) {
    return {usual_rule("explicit", {"porn", "hentai"}),
            {.name = "suggestive", .labels = {"sexy"}, .review = Policy::default_block}};
  }
  if (labels.size() == 2 && has_all(labels, {"nsfw"}) &&
      (has_all(labels, {"normal"}) || has_all(labels, {"sfw"}))) {
    return {usual_rule("nsfw", {"nsfw"})};
  }
  return {};
}

/// A rule gets no threshold that it did not have.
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
    for (const Rule& rule : given) {
      bool fits_any = false;
      for (std::size_t i = 0; i < labels.size(); ++i) {
        if (!has_all(labels[i], rule.labels)) continue;
        policies[i].rules.push_back(rule);
        fits_any = true;
      }
      if (!fits_any) reject_unfitting(rule, labels);
    }
    for (std::size_t i = 0; i < labels.size(); ++i) {
      std::vector<Rule>& rules = policies[i].rules;
      if (rules.empty()) rules = default_rules(labels[i]);
      for (Rule& rule : rules) move_thresholds(rule, policy);
    }
    return policies;
  });
}

}  // namespace infer
