// Reading files. Messages leave out the path: callers add it with about().
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/os/file.h"

namespace infer {

/// A file, pipe or device that is open for reading.
class InputFile : public File {
 public:
  explicit InputFile(const std::filesystem::path& path) : File(open(path)) {}

  using File::read;

  /// The next `count` bytes, or as many as remain.
  [[nodiscard]] std::string read(std::size_t count) const;

  /// `head` followed by all that remains. Throws if that comes to more than `limit` bytes.
  [[nodiscard]] std::string read_all(std::size_t limit, std::string head = {}) const;
};

/// The text of a settings file of up to 1 MiB, by decode_text(). Errors name the file.
std::string read_text_file(const std::filesystem::path& path);

/// Recognises a failed download from a file's first bytes. Returns words that complete "the file is
/// ...": "empty", "a Git LFS pointer ..." or "an HTML page ...". Returns "" for any other file.
std::string_view failed_download(std::string_view head);

inline std::span<const std::byte> as_bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace infer
