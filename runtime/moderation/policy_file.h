#pragma once

#include <string_view>

#include "infer/policy.h"

namespace infer {

/// Reads the contents of a policy file, as docs/moderation.md describes it. Throws bad_config. An
/// unknown or repeated key is a fault: skipping it could silently weaken the policy.
Policy parse_policy(std::string_view text);

}  // namespace infer
