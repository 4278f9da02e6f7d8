#include "base/os/library.h"

#include <dlfcn.h>
#include <link.h>

#include <cctype>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/os/process.h"

namespace infer {
namespace {

namespace fs = std::filesystem;

/// The program itself has no name in the loader's list.
fs::path file_of(const link_map& library) {
  std::error_code ignored;
  return *library.l_name != '\0' ? fs::weakly_canonical(library.l_name, ignored) : own_program();
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& name) {
  errno = 0;
  handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ != nullptr) return;
  if (errno == ENOMEM) throw std::bad_alloc();
  const std::string_view cause = dlerror();
  const auto mentions = [&](std::string_view text) { return cause.find(text) != cause.npos; };
  const bool is_shortage = mentions("failed to map segment") || mentions("cannot map zero-fill") ||
                           mentions("llocate memory") || mentions("Too many open files");
  fail(is_shortage ? ErrorCode::out_of_memory : ErrorCode::io_error, "{}", cause);
}

// Debian names a library's package after its soname, with a hyphen between two digits.
SharedLibrary SharedLibrary::of_system(const std::string& name) try {
  return SharedLibrary(name);
} catch (const Error& error) {
  if (error.code() == ErrorCode::out_of_memory || is_installed(name)) throw;
  std::string package = name;
  const std::size_t suffix = package.find(".so.");
  package.replace(suffix, 4, std::isdigit(package[suffix - 1]) != 0 ? "-" : "");
  fail(error.code(), "{}; on Debian and Ubuntu, its package is {}", error.what(), package);
}

// With RTLD_NOLOAD the loader searches and reads the header, and then stops without an error.
bool SharedLibrary::is_installed(const std::string& name) {
  if (dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return true;
  const char* error = dlerror();
  return error == nullptr ||
         !std::string_view(error).ends_with(std::generic_category().message(ENOENT));
}

fs::path SharedLibrary::file() const {
  link_map* library = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, &library);
  return file_of(*library);
}

void* SharedLibrary::address_of(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail(ErrorCode::io_error, "{} lacks {}", file().string(), name);
  return address;
}

fs::path own_folder() {
  Dl_info info{};
  void* library = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &info, &library, RTLD_DL_LINKMAP);
  return file_of(*static_cast<link_map*>(library)).parent_path();
}

std::vector<fs::path> loaded_libraries() {
  std::vector<fs::path> paths;
  const auto add = [](dl_phdr_info* library, std::size_t /*size*/, void* list) {
    const fs::path path = library->dlpi_name;
    if (path.has_parent_path()) static_cast<std::vector<fs::path>*>(list)->push_back(path);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

}  // namespace infer
