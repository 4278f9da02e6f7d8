#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <system_error>

#include "infer/error.h"

namespace infer {
namespace {

/// Of the first character, by table 3-7 of the Unicode standard. 0 if it is ill-formed.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? text[i] & 0xFF : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  const int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (lead < 0xC2 || lead > 0xF4 || byte(1) < lowest || byte(1) > highest) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

}  // namespace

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
  while (!bytes.empty()) {
    const std::size_t length = character_length(bytes);
    text += length > 0 ? bytes.substr(0, length) : fmt::format("\\x{:02x}", bytes[0] & 0xFF);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string name_as_utf8(std::string_view name) {
  std::string marked(name);
  for (std::size_t at = 0; (at = marked.find("\\x", at)) != std::string::npos; at += 4) {
    marked.insert(at + 1, "x5c");
  }
  return as_utf8(marked);
}

std::string read_text_file(const std::filesystem::path& path) {
  const auto fault = [&](ErrorCode code, const std::string& what) {
    return Error(code, path.string() + ": " + what);
  };
  std::string text(std::size_t{1} << 20U, '\0');
  std::ifstream file(path, std::ios::binary);
  if (file.read(text.data(), std::ssize(text))) {
    throw fault(ErrorCode::limit_exceeded, "the file is past the limit of 1 MiB");
  }
  if (!file.eof()) throw fault(ErrorCode::io_error, std::generic_category().message(errno));
  text.resize(file.gcount());
  if (text.find('\0') != std::string::npos) {
    throw fault(ErrorCode::bad_config, "this is UTF-16, or not text; save it as UTF-8");
  }
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

}  // namespace infer
