#pragma once

#include <map>

#include "hub/client.h"
#include "hub/name.h"

namespace infer::hub {

/// The files of one revision of a repository. They come from the hub, from a mirror of plain files
/// that has no listing, or from the cache that the hub's own tools share.
class Source {
 public:
  /// With `is_update`, the shared cache is not used when the hub fails, since the cache may be
  /// older than the stored model. `scratch` is a folder for the listing.
  Source(const Name& name, bool is_update, const std::filesystem::path& scratch,
         const Listener& listener);

  /// Without a listing, this is the revision's name.
  [[nodiscard]] const std::string& commit() const { return commit_; }
  [[nodiscard]] bool has_listing() const { return listing_.has_value(); }
  [[nodiscard]] std::vector<std::string> names() const;

  /// Fetches the repository's `path` into `file`, checks it against any known hash, and returns its
  /// SHA-256. Returns nothing if the repository lacks it. The path `imagenet_file` stands for
  /// ImageNet's labels.
  std::optional<std::string> fetch(const std::string& path, const std::filesystem::path& file,
                                   std::uintmax_t most_bytes);

  [[noreturn]] void fail_as_missing(const std::string& path) const;

  /// A mirror has no commits, so its files may have changed between two downloads. Throws if so.
  void check_unchanged() const;

 private:
  struct Entry {
    std::string sha256{};
    std::uintmax_t bytes = UINTMAX_MAX;
  };
  struct Place {
    std::string repository;
    std::string commit;
    std::string path;
    Entry entry;
  };

  void list_hub(const std::filesystem::path& file);
  bool list_shared_cache();
  [[nodiscard]] std::optional<Place> place_of(const std::string& path) const;
  std::optional<std::string> download_checked(const Remote& remote,
                                              const std::filesystem::path& file);

  const Name& name_;
  const Listener& listener_;
  std::string commit_;
  std::optional<std::map<std::string, Entry>> listing_;
  bool is_cut_off_;
  bool has_spoken_ = false;
  // The version of each file fetched from a mirror.
  std::vector<std::pair<Remote, std::string>> versions_;
};

}  // namespace infer::hub
