#pragma once

#include <filesystem>

#include "server/policy.h"

namespace infer::server {

/// Its rules are not yet fitted to a model. Throws an Error that names the file and the fault. An
/// unknown or repeated key is a fault: skipping it could silently weaken the policy.
Policy read_policy_file(const std::filesystem::path& path);

}  // namespace infer::server
