#include "base/os/environment.h"

#include <fcntl.h>
#include <io.h>

#include <cstdlib>

#include "base/os/windows/win32.h"
#include "base/text.h"

// The C library's own parser of the command line.
extern "C" __declspec(dllimport) int __wgetmainargs(int* argc, wchar_t*** argv,
                                                    wchar_t*** variables, int expands_wildcards,
                                                    int* new_mode);

namespace infer {

namespace fs = std::filesystem;

namespace {

UINT earlier_code_page = 0;

}  // namespace

void start_program(int& argc, char**& argv) {
  wchar_t** wide = nullptr;
  wchar_t** variables = nullptr;
  int new_mode = 0;
  __wgetmainargs(&argc, &wide, &variables, /*expands_wildcards=*/1, &new_mode);
  argv = new char* [argc + 1] {};  // Like those of main(), these are never freed.
  for (int i = 0; i < argc; ++i) argv[i] = _strdup(to_utf8(wide[i]).c_str());

  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  for (const DWORD stream : {STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) {
    if (DWORD mode = 0; GetConsoleMode(GetStdHandle(stream), &mode) != 0)
      SetConsoleMode(GetStdHandle(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  earlier_code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit(restore_console);
}

void restore_console() {
  if (earlier_code_page != 0) SetConsoleOutputCP(earlier_code_page);
}

// The C library's copy of the variables would miss what a host program sets through another one.
std::string environment(const char* name) {
  const std::wstring wide_name = to_utf16(name);
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  const DWORD size =
      GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size()));
  return size < value.size() ? to_utf8({value.data(), size}) : "";
}

void set_environment(const char* name, const char* value) {
  _wputenv_s(to_utf16(name).c_str(), to_utf16(value).c_str());
}

std::vector<fs::path> path_folders() {
  std::vector<fs::path> folders;
  std::string text = environment("PATH");
  std::erase(text, '"');
  for (std::string_view rest = text; !rest.empty();) {
    if (fs::path folder = take_until(rest, ';'); folder.is_absolute()) folders.push_back(folder);
  }
  return folders;
}

fs::path home_folder() { return environment("USERPROFILE"); }

fs::path cache_home() {
  if (fs::path folder = environment("XDG_CACHE_HOME"); folder.is_absolute()) return folder;
  return environment("LOCALAPPDATA");
}

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream))), &mode) != 0 &&
         (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

void write_to_standard_error(std::string_view text) noexcept {
  DWORD written = 0;
  WriteFile(GetStdHandle(STD_ERROR_HANDLE), text.data(), static_cast<DWORD>(text.size()), &written,
            nullptr);
}

// A process may hold millions of handles.
std::size_t raise_open_file_limit(std::size_t wanted) { return wanted; }

}  // namespace infer
