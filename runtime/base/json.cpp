#include "base/json.h"

#include <set>
#include <vector>

#include "base/file.h"

namespace infer {

Json parse_json(std::string_view text, RepeatedKeys repeated) {
  static constexpr int max_depth = 64;
  const std::string_view mistake = failed_download(text);
  if (!mistake.empty()) fail(ErrorCode::bad_config, "the file is {}", mistake);
  std::vector<std::set<std::string>> open_objects;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > max_depth) {
      fail(ErrorCode::limit_exceeded, "the JSON nests past the limit of {} levels", max_depth);
    }
    if (repeated == RepeatedKeys::last_counts) return true;
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key &&
        !open_objects.back().insert(value.get<std::string>()).second) {
      fail(ErrorCode::bad_config, "{} is given twice", value.dump());
    }
    return true;
  };
  try {
    return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    // nlohmann's message starts with a tag, such as "[json.exception.parse_error.101] ".
    const std::string_view what = error.what();
    fail(ErrorCode::bad_config, "not valid JSON in UTF-8: {:.200}",
         what.substr(what.find(' ') + 1));
  }
}

const Json* member(const Json& object, std::string_view key) {
  const auto found = object.find(std::string(key));
  return found != object.end() && !found->is_null() ? &*found : nullptr;
}

}  // namespace infer
