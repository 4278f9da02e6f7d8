#include "base/os/library.h"

#include "base/error.h"
#include "base/os/windows/win32.h"

// It needs windows.h first.
#include <psapi.h>

namespace infer {

namespace fs = std::filesystem;

namespace {

/// The DLL or program that holds this code. It is pinned, since the library's tables are never
/// freed and its threads may outlive FreeLibrary().
HMODULE own_module() {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&own_module), &module);
  return module;
}

[[maybe_unused]] const HMODULE pinned = own_module();

/// The file of the DLL, or nothing. Unlike Windows' own search, this one leaves out the current
/// folder, which may be full of strangers' uploads.
std::optional<fs::path> find_library(const fs::path& name) {
  if (name.has_parent_path()) return fs::absolute(name).lexically_normal();
  if (HMODULE loaded = GetModuleHandleW(name.c_str())) return file_of(loaded);
  std::wstring system(MAX_PATH, L'\0');
  system.resize(GetSystemDirectoryW(system.data(), MAX_PATH));
  std::vector<fs::path> folders = path_folders();
  folders.insert(folders.begin(), {own_folder(), system});
  for (std::error_code missing; const fs::path& folder : folders) {
    if (fs::exists(folder / name, missing)) return (folder / name).lexically_normal();
  }
  return std::nullopt;
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& name) {
  const std::optional<fs::path> file = find_library(name);
  if (!file) fail(ErrorCode::io_error, "{} was not found", name);
  DWORD earlier_mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &earlier_mode);  // Or a bad file opens a dialog.
  handle_ = LoadLibraryExW(file->c_str(), nullptr,
                           LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const std::error_code error = last_error();
  SetThreadErrorMode(earlier_mode, nullptr);
  if (handle_ != nullptr) return;
  const auto is = [&](int code) { return error == std::error_code(code, std::system_category()); };
  // Windows' own texts for these two mislead, or hold a placeholder.
  fail(error == std::errc::not_enough_memory ? ErrorCode::out_of_memory : ErrorCode::io_error,
       "{}: {}", file->string(),
       is(ERROR_MOD_NOT_FOUND)    ? "it is missing, or a DLL that it needs is"
       : is(ERROR_BAD_EXE_FORMAT) ? "it is damaged, or not a DLL for 64-bit Windows"
                                  : text_of(error));
}

// Windows has no packages, so every such library comes with infer.
SharedLibrary SharedLibrary::of_system(const std::string& name) {
  return SharedLibrary((own_folder() / name).string());
}

bool SharedLibrary::is_installed(const std::string& name) { return find_library(name).has_value(); }

fs::path SharedLibrary::file() const { return file_of(static_cast<HMODULE>(handle_)); }

void* SharedLibrary::address_of(const char* name) const {
  const FARPROC address = GetProcAddress(static_cast<HMODULE>(handle_), name);
  if (address == nullptr) fail(ErrorCode::io_error, "{} lacks {}", file().string(), name);
  return reinterpret_cast<void*>(address);
}

fs::path own_folder() { return file_of(own_module()).parent_path(); }

std::vector<fs::path> loaded_libraries() {
  std::vector<HMODULE> modules(1024);
  DWORD bytes = 0;
  EnumProcessModules(GetCurrentProcess(), modules.data(),
                     static_cast<DWORD>(modules.size() * sizeof(HMODULE)), &bytes);
  modules.resize(std::min(modules.size(), bytes / sizeof(HMODULE)));
  std::vector<fs::path> paths;
  for (HMODULE module : modules) paths.push_back(file_of(module));
  return paths;
}

}  // namespace infer
