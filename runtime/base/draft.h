// Atomic writes. infer writes every file under a temporary name first, and then renames it.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>

#include "base/os/file.h"

namespace infer {

/// A hidden temporary file beside `target`, which is removed unless it is renamed to the target.
/// Readers of the target thus see the old contents or the new, and never a partial file. Error
/// messages leave out the path.
class Draft {
 public:
  /// If `target` is a plain file, the draft gets its mode and, where the system allows, its owner.
  explicit Draft(std::filesystem::path target);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  void write(std::span<const std::byte> bytes) const;

  /// Renames the draft to the target, and replaces any file there.
  void replace_target();

  /// Renames the draft to the target, unless the target exists. If two processes race, only one
  /// gets true.
  [[nodiscard]] bool create_target();

 private:
  void finish_writing();

  std::filesystem::path target_;
  std::filesystem::path path_;
  File file_;
};

/// `path` with its symbolic links resolved, or `path` itself if it does not exist. Writing there
/// keeps a user's link intact.
std::filesystem::path behind_links(const std::filesystem::path& path);

/// Whether the file's name is a draft's. Only a killed process leaves a draft behind.
bool is_draft(const std::filesystem::path& file);

/// Whether `path` is a pipe or a device such as /dev/null, which is written to and never replaced.
bool is_stream(const std::filesystem::path& path);

/// Writes the concatenated `parts` to `path`: atomically through a Draft, or directly if `path` is
/// a stream.
void replace_file(const std::filesystem::path& path,
                  std::initializer_list<std::span<const std::byte>> parts);

}  // namespace infer
