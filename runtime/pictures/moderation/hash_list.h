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

  /// Returns null for an empty path. Loads of the same unchanged file share one list.
  static std::shared_ptr<const HashList> load(const std::filesystem::path& path, Matching matching);

  /// Takes a file's contents, as docs/moderation.md describes them. Throws bad_config.
  HashList(std::string_view text, Matching matching);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  /// A SHA-256 of the entries, which does not depend on their order or on comments.
  [[nodiscard]] std::string digest() const;
  [[nodiscard]] std::vector<std::string> common_with(const HashList& other) const;

  [[nodiscard]] bool has(std::string_view sha256) const;

  /// The entry nearest to any of the picture's orientations. Returns nothing if that is more than
  /// 31 bits away, or if the picture's quality is too low.
  [[nodiscard]] std::optional<Moderation::Match> nearest(const PdqHashes& hashes) const;

 private:
  /// The entries, bucketed by one 16-bit piece of their hash. The bucket for the value `v` is
  /// `entries` from `starts[v]` up to `starts[v + 1]`.
  struct Index {
    std::vector<std::uint32_t> starts;
    std::vector<std::uint32_t> entries;
  };

  std::vector<Hash256> entries_;  // Sorted.
  std::vector<Index> indices_;
};

}  // namespace infer
