#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "infer/policy.h"

namespace infer {

/// Names the rules that have no name. Throws bad_config if one is malformed.
void complete_rules(std::vector<Rule>& rules);

/// Throws bad_config if it is set, and not from 0 to 1.
void check_threshold(std::optional<float> threshold, std::string_view what);

}  // namespace infer
