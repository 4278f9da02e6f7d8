// Shared libraries that are loaded at run time.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// Declares a member that points to the function `name`, in a struct with a SharedLibrary `file`.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define INFER_IMPORT(name) decltype(::name)* name = file.symbol<decltype(::name)>(#name)

namespace infer {

/// It stays loaded until the process ends. Failures are in the loader's own words: io_error, or
/// out_of_memory for a shortage.
class SharedLibrary {
 public:
  /// A name without a slash is searched for as the system's loader does.
  explicit SharedLibrary(const std::string& name);

  /// Whether the loader finds a file of this name. Nothing of it is mapped or run.
  static bool is_installed(const std::string& name);

  template <typename T>
  [[nodiscard]] T* symbol(const char* name) const {
    return reinterpret_cast<T*>(address_of(name));
  }

  /// With links resolved, since their targets' names hold the versions.
  [[nodiscard]] std::filesystem::path file() const;

 private:
  [[nodiscard]] void* address_of(const char* name) const;

  void* handle_ = nullptr;
};

/// The folder of the library or program that this code is part of.
std::filesystem::path own_folder();

/// Every library in this process, by the path under which it was found.
std::vector<std::filesystem::path> loaded_libraries();

}  // namespace infer
