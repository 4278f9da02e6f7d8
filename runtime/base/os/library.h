// Shared libraries that are loaded at run time.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// Declares a member that points to the function `name`, in a struct with a SharedLibrary `file`.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define INFER_IMPORT(name) decltype(::name)* name = file.symbol<decltype(::name)>(#name)

namespace infer {

/// A loaded library, which stays loaded until the process ends. A failure throws io_error with the
/// loader's own message, or out_of_memory if the system is short of memory or descriptors.
class SharedLibrary {
 public:
  /// A name without a slash is searched for as the system's loader does.
  explicit SharedLibrary(const std::string& name);

  /// As the constructor, for a library that the system's packages provide. If the library is
  /// missing, the error names its package.
  static SharedLibrary of_system(const std::string& name);

  /// Whether the loader finds a library of this name. The library is not mapped or run.
  static bool is_installed(const std::string& name);

  template <typename T>
  [[nodiscard]] T* symbol(const char* name) const {
    return reinterpret_cast<T*>(address_of(name));
  }

  /// The library's file, with links resolved, since the real file's name holds the version.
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
