#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "infer/model.h"

namespace infer::server {

/// For writing. Keeps members in order, and prints numbers in the fewest digits that give the same
/// float back.
using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool,
                                  std::int64_t, std::uint64_t, float>;

/// One line. Bytes that are not UTF-8, as file names may have, become U+FFFD.
std::string to_text(const Json& json);

/// Adds "device" and, after a fallback, "fallback_reason".
void add_placement(Json& json, const Placement& placement);

/// Throws a Refusal unless `text` is JSON of at most `max_values` values, nested to a fair depth.
/// Both are checked first, since a value takes many times its text in memory.
nlohmann::json parse_json(std::string_view text, std::size_t max_values);

/// Where and why parsing failed.
std::string describe(const nlohmann::json::exception& error);

}  // namespace infer::server
