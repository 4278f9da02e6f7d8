// Reading files. Messages leave out the path: callers add it with about().
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace infer {

/// A file, pipe or device that is open for reading.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// The length of a regular file; 0 for anything else.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  void seek(std::uint64_t offset) const;

  /// Fills `bytes` unless the file ends first. Returns how many it read.
  [[nodiscard]] std::size_t read(std::span<std::byte> bytes) const;

  /// The next `count` bytes, or as many as remain.
  [[nodiscard]] std::string read(std::size_t count) const;

  /// `head` followed by all that remains. Throws if that comes to more than `limit` bytes.
  [[nodiscard]] std::string read_all(std::size_t limit, std::string head = {}) const;

 private:
  int descriptor_;
  std::uint64_t size_ = 0;
};

/// Throws "cannot `action`: " and errno's text.
[[noreturn]] void fail_with_errno(std::string_view action);

/// What a file is when a download went wrong, judged from its first bytes: "empty", "a Git LFS
/// pointer ..." or "a web page ...". Empty if it is none of these.
std::string_view failed_download(std::string_view head);

inline std::span<const std::byte> as_bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace infer
