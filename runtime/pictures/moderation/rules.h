#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "infer/policy.h"

namespace infer {

/// Names the rules that have no name. Throws bad_config if a rule is malformed.
void complete_rules(std::vector<Rule>& rules);

bool applies_to(const Rule& rule, int shorter_side);

/// The smallest shorter side to which no rule applies, if there is one. A picture of that size
/// would be allowed unseen.
std::optional<int> first_unjudged_size(std::span<const Rule> rules);

/// Throws bad_config if `threshold` is set and is not from 0 to 1.
void check_threshold(std::optional<float> threshold, std::string_view what);

}  // namespace infer
