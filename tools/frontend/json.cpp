#include "frontend/json.h"

#include <cmath>

#include "base/text.h"

namespace infer::cli {
namespace {

template <typename T>
std::string number_text(T number) {
  if (!std::isfinite(number)) return "null";
  const std::string digits = fmt::format("{}", number);
  // Typed readers tell a real number from an integer by its point.
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace

Json::Json(std::initializer_list<Member> members) : text_("{}") { add(members); }

Json Json::exact(double number) { return of_text(number_text(number)); }

void Json::add(std::initializer_list<Member> members) {
  for (const auto& [name, value] : members) append(quoted(name) + ':', value.text_);
}

Json Json::of_text(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

std::string Json::float_text(float number) { return number_text(number); }

std::string Json::quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : as_utf8(text)) {
    if (c == '"' || c == '\\') result += '\\';
    if (static_cast<unsigned char>(c) >= ' ') {
      result += c;
    } else {
      result += c == '\n' ? "\\n" : fmt::format("\\u{:04x}", int{c});
    }
  }
  return result + '"';
}

void Json::append(std::string_view label, std::string_view item) {
  const char closing = text_.back();
  text_.pop_back();
  text_.append(text_.size() > 1 ? "," : "").append(label).append(item).push_back(closing);
}

void add_placement(Json& json, const Placement& placement) {
  json.add({{"device", placement.device}});
  if (!placement.reason.empty()) json.add({{"fallback_reason", placement.reason}});
}

}  // namespace infer::cli
