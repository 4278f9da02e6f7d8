#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace infer::server {

/// Throws a Refusal unless `text` is JSON of at most `max_values` values, nested to a fair depth.
/// Both are checked first, since a value takes many times its text in memory.
nlohmann::json parse_json(std::string_view text, std::size_t max_values);

}  // namespace infer::server
