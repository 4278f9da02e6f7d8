// What is learnt about a GPU, kept on disk for later processes. docs/gpu.md gives the format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "infer/doctor.h"

namespace infer::gpu {

/// 16 hexadecimal digits, the same in every release.
std::string digest(std::string_view text);

/// Each entry is a file of its own, so processes need no lock: the last whole write wins.
/// A key is one line of text.
class Cache {
 public:
  explicit Cache(const Options& options);

  /// Empty if the user has no cache folder.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Whatever is wrong with an entry, it is a miss.
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;

  /// The first failure is logged as a notice, and none is thrown.
  void store(const std::string& key, const std::string& value);

  /// Throws io_error unless store() would work.
  void check_writable() const;

  [[nodiscard]] std::vector<CacheEntry> list() const;
  [[nodiscard]] std::size_t clear() const;

 private:
  [[nodiscard]] std::filesystem::path file_for(const std::string& key) const;
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] CacheEntry read(const std::filesystem::path& file) const;
  void write(const std::string& key, const std::string& value) const;

  std::filesystem::path folder_;
  decltype(Options::log) log_;
  bool has_warned_ = false;
};

}  // namespace infer::gpu
