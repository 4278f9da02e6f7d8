#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "infer/moderator.h"
#include "pictures/vision/pdq.h"

namespace infer {

/// Hashes of 256 bits. A SHA-256 and a PDQ hash look alike, so each entry is tried as both.
class HashList {
 public:
  enum class Matching { exact, perceptual };

  /// Null for an empty path. All who load a file that has not changed share one list.
  static std::shared_ptr<const HashList> load(const std::filesystem::path& path, Matching matching);

  /// Takes a file's contents, as docs/moderation.md describes them. Throws bad_config.
  HashList(std::string_view text, Matching matching);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  /// Of the entries, whatever their order and the comments.
  [[nodiscard]] std::string digest() const;
  [[nodiscard]] std::vector<std::string> common_with(const HashList& other) const;

  [[nodiscard]] bool has(std::string_view sha256) const;

  /// The entry that is nearest to any of them, if that is near enough and they are good enough.
  [[nodiscard]] std::optional<Moderation::Match> nearest(const PdqHashes& hashes) const;

 private:
  /// The entries by the value of one sixteenth of their bits.
  struct Index {
    std::vector<std::uint32_t> starts;
    std::vector<std::uint32_t> entries;
  };

  std::vector<Hash256> entries_;  // Sorted.
  std::vector<Index> indices_;
};

}  // namespace infer
