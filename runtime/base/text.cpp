#include "base/text.h"

#include <utf8/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/error.h"

namespace infer {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(front.size() + 1, text.size()));
  return front;
}

std::optional<std::size_t> to_count(std::string_view text) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc{} && end == text.end() ? std::optional(count) : std::nullopt;
}

bool holds_hex_run(std::string_view text, std::size_t length) {
  const auto is_digit = [](unsigned char c, bool /*any*/) { return std::isxdigit(c) != 0; };
  return std::search_n(text.begin(), text.end(), length, true, is_digit) != text.end();
}

std::string as_utf8(std::string_view bytes) {
  std::string text;
  while (true) {
    const std::size_t valid = utf8::find_invalid(bytes.begin(), bytes.end()) - bytes.begin();
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) return text;
    text += fmt::format("\\x{:02x}", bytes[valid] & 0xFF);
    bytes.remove_prefix(valid + 1);
  }
}

std::string name_as_utf8(std::string_view name) {
  std::string marked(name);
  for (std::size_t at = 0; (at = marked.find("\\x", at)) != std::string::npos; at += 4) {
    marked.insert(at + 1, "x5c");
  }
  return as_utf8(marked);
}

// After a mismatch, only the latest * needs to take one more byte, so the time is at most
// quadratic.
bool matches_wildcards(std::string_view pattern, std::string_view text) {
  std::optional<std::pair<std::string_view, std::string_view>> after_star;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      after_star = {pattern, text};
    } else if (pattern.starts_with('?') || pattern.starts_with(text[0])) {
      text.remove_prefix(1);
      while (pattern[0] == '?' && !text.empty() && (text[0] & 0xC0) == 0x80) text.remove_prefix(1);
      pattern.remove_prefix(1);
    } else if (after_star) {
      after_star->second.remove_prefix(1);
      std::tie(pattern, text) = *after_star;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

std::string_view without_bom(std::string_view text) {
  return text.substr(utf8::starts_with_bom(text.begin(), text.end()) ? sizeof utf8::bom : 0);
}

std::string_view decode_text(std::string_view bytes) {
  if (bytes.find('\0') != std::string_view::npos)
    fail(ErrorCode::bad_config, "the file is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  return without_bom(bytes);
}

}  // namespace infer
