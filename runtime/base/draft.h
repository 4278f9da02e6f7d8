// The one way in which infer writes a file: under another name first, and then by a rename.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>

#include "base/os/file.h"

namespace infer {

/// A hidden file beside `target`, which is removed unless it takes the target's place. Readers of
/// the target thus see the old contents or the new, and never a part. Messages leave out the path.
class Draft {
 public:
  /// If `target` is a plain file, the draft gets its mode and, where the system allows, its owner.
  explicit Draft(std::filesystem::path target);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  void write(std::span<const std::byte> bytes) const;

  /// Becomes the target, in place of any file there.
  void replace_target();

  /// Becomes the target, unless the name is taken. Of two processes that race, only one gets true.
  [[nodiscard]] bool create_target();

 private:
  void finish_writing();

  std::filesystem::path target_;
  std::filesystem::path path_;
  File file_;
};

/// The file that `path` leads to, or `path` itself if there is none. A user's link stays a link.
std::filesystem::path behind_links(const std::filesystem::path& path);

/// Whether the file's name is a draft's. Only a killed process leaves a draft behind.
bool is_draft(const std::filesystem::path& file);

/// Whether it is a pipe or a device such as /dev/null, which is written to and never replaced.
bool is_stream(const std::filesystem::path& path);

/// Writes `parts`, one after another, where the user has asked: through a draft, or into a stream.
void replace_file(const std::filesystem::path& path,
                  std::initializer_list<std::span<const std::byte>> parts);

}  // namespace infer
