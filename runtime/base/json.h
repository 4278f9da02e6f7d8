#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

#include "base/error.h"

namespace infer {

using Json = nlohmann::json;

enum class RepeatedKeys { last_counts, refused };

/// Throws bad_config, with the line and column, unless `text` is JSON. Comments are allowed.
Json parse_json(std::string_view text, RepeatedKeys repeated = RepeatedKeys::last_counts);

/// The member `key` of an object, or null if it is absent or itself null.
const Json* member(const Json& object, std::string_view key);

/// The member `key` as a `T`, or nothing if it is absent. Throws bad_config if it has another type.
template <typename T>
std::optional<T> field(const Json& object, std::string_view key) {
  const Json* value = member(object, key);
  if (value == nullptr) return std::nullopt;
  try {
    return value->get<T>();
  } catch (const Json::exception&) {
    fail(ErrorCode::bad_config, "'{}' cannot be {:.60}", key, value->dump());
  }
}

}  // namespace infer
