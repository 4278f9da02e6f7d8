#include "server/protocols/json_body.h"

#include <fmt/core.h>

#include "server/http/message.h"

namespace infer::server {
namespace {

constexpr int max_depth = 32;

void check_extent(std::string_view text, std::size_t max_values) {
  // An array or an object costs several times what a number does.
  constexpr std::size_t container_cost = 4;
  std::size_t values = 0;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{' || c == ':') {
      values += container_cost;
      if (c != ':' && ++depth > max_depth) {
        throw Refusal::bad_request(fmt::format("the JSON nests more than {} deep", max_depth));
      }
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == ',') {
      ++values;
    }
  }
  if (values > max_values) {
    throw Refusal::too_large(fmt::format("the JSON is past the limit of {} values", max_values));
  }
}

}  // namespace

nlohmann::json parse_json(std::string_view text, std::size_t max_values) {
  check_extent(text, max_values);
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    // The library's message begins with its own code, and may end with megabytes of the input.
    std::string_view message = error.what();
    message.remove_prefix(message.find(' ') + 1);
    message = message.substr(0, std::min<std::size_t>(message.find("; last read"), 200));
    throw Refusal::bad_request(fmt::format("not valid JSON: {}", message));
  }
}

}  // namespace infer::server
