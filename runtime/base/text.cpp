#include "base/text.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <system_error>

#include "infer/error.h"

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
