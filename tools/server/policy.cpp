#include "server/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "server/policy_file.h"
#include "server/text.h"

namespace infer::server {
namespace {

using Labels = std::vector<std::string>;

// As the authors of open_nsfw advise.
constexpr float default_review = 0.2F;
constexpr float default_block = 0.8F;

[[noreturn]] void reject(const std::string& message) {
  throw Error(ErrorCode::bad_config, message);
}

/// Case does not count, and "tabby" is enough for "tabby, tabby cat" unless it is a label itself.
std::vector<int> classes_named(std::string_view name, const Labels& labels) {
  const std::string wanted = lower_case(trimmed(name));
  std::vector<int> exact;
  std::vector<int> by_synonym;
  for (int i = 0; i < std::ssize(labels); ++i) {
    const std::string label = lower_case(labels[i]);
    if (label == wanted) exact.push_back(i);
    for (std::string_view rest = label; !rest.empty();) {
      if (trimmed(take_until(rest, ',')) == wanted) by_synonym.push_back(i);
    }
  }
  return exact.empty() ? by_synonym : exact;
}

std::optional<Rule> fit(Rule rule, const Labels& labels) {
  std::set<int> classes;
  for (const std::string& name : rule.labels) {
    const std::vector<int> named = classes_named(name, labels);
    if (named.empty()) return std::nullopt;
    classes.insert(named.begin(), named.end());
  }
  rule.classes.assign(classes.begin(), classes.end());
  return rule;
}

[[noreturn]] void reject_unfitting(const Rule& rule, std::span<const Labels> models) {
  for (const std::string& name : rule.labels) {
    const auto has_it = [&](const Labels& labels) { return !classes_named(name, labels).empty(); };
    if (std::ranges::any_of(models, has_it)) continue;
    Labels known;
    for (const Labels& labels : models) known.insert(known.end(), labels.begin(), labels.end());
    constexpr std::size_t most_shown = 20;
    if (known.size() > most_shown) {
      known.resize(most_shown);
      known.emplace_back("...");
    }
    reject(fmt::format("the policy names an unknown label, '{}'; the labels are: {}", name,
                       fmt::join(known, "; ")));
  }
  reject(fmt::format("no one model has all the labels of rule '{}'", rule.name));
}

std::vector<Rule> default_rules(const Labels& labels) {
  const auto has = [&](std::string_view name) { return !classes_named(name, labels).empty(); };
  if (labels.size() == 5 && has("porn") && has("hentai") && has("sexy")) {
    return {{"explicit", {"porn", "hentai"}, default_review, default_block},
            {"suggestive", {"sexy"}, default_block}};
  }
  if (labels.size() == 2 && has("nsfw") && (has("normal") || has("sfw"))) {
    return {{"nsfw", {"nsfw"}, default_review, default_block}};
  }
  return {};
}

/// The flags move the thresholds that a rule has, and give it no new ones.
void move_thresholds(Rule& rule, const PolicyOptions& options) {
  if (rule.review && options.review) rule.review = options.review;
  if (rule.block && options.block) rule.block = options.block;
  if (!rule.review || !rule.block || *rule.review <= *rule.block) return;
  if (!options.block || options.review) {
    reject(fmt::format("rule '{}' would review from {} but block from {}, which is lower",
                       rule.name, *rule.review, *rule.block));
  }
  rule.review = rule.block;
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  return std::array{"allow", "review", "block"}.at(static_cast<std::size_t>(verdict));
}

float Rule::score(std::span<const Prediction> all_classes) const {
  float sum = 0;
  for (const Prediction& prediction : all_classes) {
    if (std::ranges::binary_search(classes, prediction.index)) sum += prediction.score;
  }
  return std::min(sum, 1.0F);
}

Verdict Rule::verdict(float score) const {
  if (block && score >= *block) return Verdict::block;
  return review && score >= *review ? Verdict::review : Verdict::allow;
}

std::vector<int> Policy::sample(int frame_count) const {
  const int count = frames == 0 ? frame_count : std::min(frames, frame_count);
  std::vector<int> chosen(count, frame_count - 1);
  for (int i = 0; i + 1 < count; ++i) {
    chosen[i] = static_cast<int>(std::int64_t{i} * (frame_count - 1) / (count - 1));
  }
  return chosen;
}

std::vector<Policy> make_policies(const PolicyOptions& options,
                                  std::span<const Labels> labels_of_models) {
  Policy common = options.file.empty() ? Policy{} : read_policy_file(options.file);
  if (!options.unsafe.empty()) {
    common.rules = {{"unsafe", options.unsafe, default_review, default_block}};
  }
  common.on_error = options.on_error.value_or(common.on_error);
  common.frames = options.frames.value_or(common.frames);

  const std::vector<Rule> given = std::exchange(common.rules, {});
  std::vector<Policy> policies(labels_of_models.size(), common);
  for (const Rule& rule : given) {
    bool fits_any = false;
    for (std::size_t i = 0; i < policies.size(); ++i) {
      if (const auto fitted = fit(rule, labels_of_models[i])) {
        policies[i].rules.push_back(*fitted);
        fits_any = true;
      }
    }
    if (!fits_any) reject_unfitting(rule, labels_of_models);
  }
  for (std::size_t i = 0; i < policies.size(); ++i) {
    std::vector<Rule>& rules = policies[i].rules;
    if (rules.empty()) {
      for (const Rule& rule : default_rules(labels_of_models[i])) {
        rules.push_back(*fit(rule, labels_of_models[i]));
      }
    }
    for (Rule& rule : rules) move_thresholds(rule, options);
  }
  return policies;
}

}  // namespace infer::server
