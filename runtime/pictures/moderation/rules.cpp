#include "pictures/moderation/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"

namespace infer {

void check_threshold(std::optional<float> threshold, std::string_view what) {
  if (threshold && !(*threshold >= 0 && *threshold <= 1)) {
    fail(ErrorCode::bad_config, "{} must be a number from 0 to 1, not {}", what, *threshold);
  }
}

void complete_rules(std::vector<Rule>& rules) {
  std::set<std::string> names;
  for (Rule& rule : rules) {
    const std::string what = fmt::format("rule {}", names.size() + 1);
    if (rule.labels.empty()) {
      fail(ErrorCode::bad_config, R"({} needs "labels", a list of names)", what);
    }
    check_threshold(rule.review, R"("review" of )" + what);
    check_threshold(rule.block, R"("block" of )" + what);
    if (!rule.review && !rule.block) {
      fail(ErrorCode::bad_config, R"({} needs a "review" or a "block" threshold)", what);
    }
    if (rule.name == Policy::error_rule || rule.name == Policy::block_list_rule ||
        rule.name == Policy::allow_list_rule) {
      fail(ErrorCode::bad_config, R"({} cannot be named "{}")", what, rule.name);
    }
    if (rule.name.empty()) rule.name = fmt::format("{}", fmt::join(rule.labels, "+"));
    if (!names.insert(rule.name).second) {
      fail(ErrorCode::bad_config, R"(two rules are named "{}")", rule.name);
    }
    if (rule.min_size < 0 || rule.max_size < 0 ||
        (rule.max_size > 0 && rule.min_size > rule.max_size)) {
      fail(ErrorCode::bad_config, "{} has a min_size and max_size that no picture fits", what);
    }
  }
  for (const Rule& rule : rules) {
    const auto first = std::ranges::find(rules, rule.confirms, &Rule::name);
    if (!rule.confirms.empty() && (first == rules.end() || !first->confirms.empty())) {
      fail(ErrorCode::bad_config,
           R"(rule "{}" confirms "{}", which must exist and must not itself confirm a rule)",
           rule.name, rule.confirms);
    }
  }
}

bool applies_to(const Rule& rule, int shorter_side) {
  return shorter_side >= rule.min_size && (rule.max_size == 0 || shorter_side <= rule.max_size);
}

std::optional<int> first_unjudged_size(std::span<const Rule> rules) {
  std::set<int> sizes{1};
  for (const Rule& rule : rules) sizes.insert(rule.max_size + 1);
  for (const int size : sizes) {
    if (std::ranges::none_of(rules, [&](const Rule& rule) {
          return rule.confirms.empty() && applies_to(rule, size);
        }))
      return size;
  }
  return std::nullopt;
}

}  // namespace infer
