// Files and folders. Messages leave out the path: callers add it with about().
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace infer {

/// An open file, pipe, device or socket. Child processes do not inherit it.
class File {
 public:
  File() = default;
  /// Takes over a descriptor, or on Windows a handle. A negative one stands for no file.
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  /// Opens the file for reading.
  static File open(const std::filesystem::path& path);

  /// Creates a file for writing at `path`, which must not exist. If `replaced` is a plain file, the
  /// new file gets its mode and, where the system allows, its owner.
  static File create(const std::filesystem::path& path, const std::filesystem::path& replaced);

  /// Waits until no other process holds the folder's lock. The lock lasts as long as the result.
  /// Returns nothing if the folder has been removed meanwhile.
  static std::optional<File> lock_folder(const std::filesystem::path& folder);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }

  /// The length of a plain file, and 0 for anything else.
  [[nodiscard]] std::uint64_t size() const;

  void seek(std::uint64_t offset) const;

  /// Fills `bytes` unless the file ends first. Returns how many bytes it read.
  [[nodiscard]] std::size_t read(std::span<std::byte> bytes) const;

  void write(std::span<const std::byte> bytes) const;

  /// Waits until the contents are on the disk.
  void sync() const;

  /// Unlike the destructor, throws for a delayed write error, as on a full network drive.
  void close();

 private:
  int descriptor_ = -1;
};

/// Paths that name this process's standard input, and a device that discards what is written.
std::filesystem::path standard_input_path();
std::filesystem::path null_device_path();

/// Throws "cannot `action`: " and errno's text.
[[noreturn]] void fail_with_errno(std::string_view action);

/// Renames `from` unless `to` exists. Of two processes that race for a name, only one gets true.
bool rename_if_free(const std::filesystem::path& from, const std::filesystem::path& to);

/// Throws unless this process may create files in the folder.
void require_writable(const std::filesystem::path& folder);

/// The names in a folder, in no order. When an allocation fails this throws, whereas libstdc++'s
/// directory_iterator would end the program.
std::vector<std::string> list_folder(const std::filesystem::path& folder);

/// Whether the path itself is a symbolic link, or on Windows a junction.
bool is_link(const std::filesystem::path& path);

/// The absolute path with every link followed. Empty if there is no such file.
std::filesystem::path canonical_path(const std::filesystem::path& path);

/// Equal for all paths and links that lead to one file.
using FileId = std::pair<std::uint64_t, std::uint64_t>;
std::optional<FileId> file_id(const std::filesystem::path& path);

/// A text that changes when the file or folder is written, replaced, created or removed.
std::string file_stamp(const std::filesystem::path& path);

}  // namespace infer
