#include "infer/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "options/names.h"
#include "pictures/moderation/labels.h"
#include "pictures/moderation/rules.h"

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
  fail(ErrorCode::bad_config, "no single model has all the labels of rule '{}'", rule.name);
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

/// Applies Policy::review and Policy::block. A rule gets no threshold that it did not have. A rule
/// that only reviews is on a scale of its own, so it is left alone if any rule has both thresholds.
void move_thresholds(std::vector<std::vector<Rule>>& shares, const Policy& given) {
  std::vector<Rule*> rules;
  for (std::vector<Rule>& share : shares) {
    for (Rule& rule : share) rules.push_back(&rule);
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

/// The policy's file, with the members of `given` overriding it. The rules are not yet fitted to a
/// model.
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
  whole.turns = whole.turns || given.turns;
  whole.block_list = given.block_list;
  whole.allow_list = given.allow_list;

  complete_rules(whole.rules);
  check_threshold(given.review, "review");
  check_threshold(given.block, "block");
  if (whole.on_error != Verdict::review && whole.on_error != Verdict::block) {
    fail(ErrorCode::bad_config, "on_error must be review or block");
  }
  if (*whole.frames < 0) fail(ErrorCode::bad_config, "frames cannot be {}", *whole.frames);
  return whole;
}

/// For each model, the rules that it could apply. A model that fits no rule gets its default rules,
/// unless any rule names a model.
std::vector<std::vector<Rule>> share_out(const std::vector<Rule>& rules,
                                         std::span<const Juror> jurors) {
  std::vector<LabelIndex> models;
  Labels names;
  for (const Juror& juror : jurors) {
    models.emplace_back(juror.labels);
    if (!juror.name.empty() && std::ranges::count(names, juror.name) > 0)
      fail(ErrorCode::bad_argument, "two models are named '{}'; give one as NAME=FILE", juror.name);
    names.push_back(juror.name);
  }
  std::vector<std::vector<Rule>> shares(jurors.size());
  for (const Rule& rule : rules) {
    const std::size_t named = std::ranges::find(names, rule.model) - names.begin();
    if (!rule.model.empty() && named == names.size()) {
      fail(ErrorCode::bad_config, "rule '{}' names an unknown model, '{}'; the models are '{}'",
           rule.name, rule.model, fmt::join(names, "', '"));
    }
    const std::span eligible =
        rule.model.empty() ? std::span(models) : std::span(models).subspan(named, 1);
    const auto fits = [&](const LabelIndex& model) { return model.has_all(rule.labels); };
    if (std::ranges::none_of(eligible, fits)) reject_unfitting(rule, eligible);
    for (const LabelIndex& model : eligible) {
      if (fits(model)) shares[&model - models.data()].push_back(rule);
    }
  }
  const bool names_none = std::ranges::all_of(rules, &std::string::empty, &Rule::model);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (shares[i].empty() && names_none) shares[i] = default_rules(models[i]);
    for (Rule& rule : shares[i]) {
      if (jurors[i].has_boxes || !rule.combine)
        rule.combine = jurors[i].is_multi_label ? Rule::Combine::max : Rule::Combine::sum;
    }
  }
  return shares;
}

/// Merges the models' rules into one list. A rule that fits several models goes to the first of
/// them.
std::vector<Rule> joined(const std::vector<std::vector<Rule>>& shares,
                         std::span<const Juror> jurors) {
  std::vector<Rule> rules;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    for (Rule rule : shares[i]) {
      const auto same = std::ranges::find(rules, rule.name, &Rule::name);
      if (same != rules.end() && same->labels == rule.labels) continue;
      if (same != rules.end())
        rule.name += "@" + jurors[i].name;  // A default rule has a user's rule's name.
      rule.model = shares.size() > 1 ? jurors[i].name : "";
      rules.push_back(std::move(rule));
    }
  }
  return rules;
}

/// Adapts one model's rules for use without the other models: a second opinion on a missing rule
/// becomes a first opinion, and size bounds are dropped if they leave a gap.
std::vector<Rule> standing_alone(std::vector<Rule> rules) {
  for (Rule& rule : rules) {
    rule.model.clear();
    if (std::ranges::count(rules, rule.confirms, &Rule::name) == 0) rule.confirms.clear();
  }
  if (first_unjudged_size(rules)) {
    for (Rule& rule : rules) rule.min_size = rule.max_size = 0;
  }
  return rules;
}

}  // namespace

std::string_view to_string(Verdict verdict) noexcept { return options::name_of(verdict); }

Policy settle_policy(const Policy& policy, std::span<const Juror> models,
                     std::optional<std::size_t> only) {
  return guarded([&] {
    Policy settled = merged(policy);
    std::vector<std::vector<Rule>> shares = share_out(settled.rules, models);
    move_thresholds(shares, policy);
    settled.rules = only ? standing_alone(shares.at(*only)) : joined(shares, models);
    if (const auto size = first_unjudged_size(settled.rules); size && !settled.rules.empty()) {
      fail(ErrorCode::bad_config, "no rule applies to a picture whose shorter side is {}", *size);
    }
    return settled;
  });
}

}  // namespace infer
