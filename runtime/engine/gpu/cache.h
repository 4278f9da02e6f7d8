// What is learnt about a GPU, kept on disk for later processes. docs/gpu.md gives the format.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "infer/doctor.h"

namespace infer::gpu {

/// A hash of `text`, as 16 hexadecimal digits. It is the same in every release.
std::string digest(std::string_view text);

/// Each entry is a file of its own, so processes need no lock: the last whole write wins.
/// A key is one line of text.
class Cache {
 public:
  explicit Cache(const Options& options);

  /// Empty if the user has no cache folder.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// An entry that is damaged or unreadable counts as a miss.
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;

  /// Throws no Error: the first failure is logged as a notice. When the folder is past
  /// Options::cache_limit, removes the least recently used entries.
  void store(const std::string& key, const std::string& value);

  void erase(const std::string& key) const;

  /// Throws io_error unless store() would work.
  void check_writable() const;

  [[nodiscard]] std::vector<CacheEntry> list() const;
  [[nodiscard]] std::size_t clear() const;

 private:
  [[nodiscard]] std::filesystem::path file_for(const std::string& key) const;
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] CacheEntry read(const std::filesystem::path& file) const;
  void write(const std::string& key, const std::string& value) const;
  void prune();

  std::filesystem::path folder_;
  std::size_t limit_;
  std::size_t room_ = 0;  // The bytes that may be written before the folder is measured again.
  decltype(Options::log) log_;
  std::shared_ptr<std::atomic<bool>> has_warned_;  // Copies share it.
};

}  // namespace infer::gpu
