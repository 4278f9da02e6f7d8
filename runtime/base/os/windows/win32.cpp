#include "base/os/windows/win32.h"

#include <array>

#include "base/text.h"

namespace infer {

std::wstring to_utf16(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string to_utf8(std::wstring_view text) {
  std::string narrow(3 * text.size(), '\0');
  const int size = static_cast<int>(text.size());
  narrow.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, narrow.data(), 3 * size, nullptr,
                                    nullptr));
  return narrow;
}

std::error_code last_error() {
  switch (const DWORD code = GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME: return make_error_code(std::errc::no_such_file_or_directory);
    case ERROR_COMMITMENT_LIMIT:
    case ERROR_NO_SYSTEM_RESOURCES:
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY: return make_error_code(std::errc::not_enough_memory);
    case ERROR_TOO_MANY_OPEN_FILES: return make_error_code(std::errc::too_many_files_open);
    default: return {static_cast<int>(code), std::system_category()};
  }
}

std::string text_of(std::error_code error) {
  if (error.category() != std::system_category()) return error.message();
  std::array<wchar_t, 512> buffer{};
  const DWORD size = FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, error.value(), 0, buffer.data(), buffer.size(), nullptr);
  std::string text(trimmed(to_utf8({buffer.data(), size})));
  if (text.ends_with('.')) text.pop_back();
  return text.empty() ? "error " + std::to_string(error.value()) : text;
}

void require(bool has_succeeded) {
  if (!has_succeeded) throw std::system_error(last_error());
}

std::filesystem::path file_of(HMODULE library) {
  std::wstring name(UNICODE_STRING_MAX_CHARS, L'\0');
  name.resize(GetModuleFileNameW(library, name.data(), UNICODE_STRING_MAX_CHARS));
  return name;
}

}  // namespace infer
