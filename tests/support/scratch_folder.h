#pragma once

#include <filesystem>
#include <string_view>

namespace infer::test {

/// A new, empty folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Writes a file, and the folders on the way to it. Returns its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view contents);

 private:
  std::filesystem::path path_;
};

}  // namespace infer::test
