#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "infer/model.h"

namespace infer::cli {

/// For writing. Keeps members in order, and prints numbers in the fewest digits that give the same
/// float back.
using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool,
                                  std::int64_t, std::uint64_t, float>;

/// One line. Bytes that are not UTF-8, as file names may have, become U+FFFD.
std::string to_text(const Json& json);

/// Adds "device" and, after a fallback, "fallback_reason".
void add_placement(Json& json, const Placement& placement);

}  // namespace infer::cli
