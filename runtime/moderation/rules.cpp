#include "moderation/rules.h"

#include <fmt/format.h>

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
    if (rule.name == Policy::error_rule) {
      fail(ErrorCode::bad_config, R"({} cannot be named "{}")", what, rule.name);
    }
    if (rule.name.empty()) rule.name = fmt::format("{}", fmt::join(rule.labels, "+"));
    if (!names.insert(rule.name).second) {
      fail(ErrorCode::bad_config, R"(two rules are named "{}")", rule.name);
    }
  }
}

}  // namespace infer
