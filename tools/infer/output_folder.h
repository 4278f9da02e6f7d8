#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <set>

#include "infer/image.h"
#include "picture_walk.h"

namespace infer::cli {

/// Where a picture is written for each one of a walk, in the same subfolders and never over one.
class OutputFolder {
 public:
  enum class Contents {
    results,   ///< As PNG.
    drawings,  ///< As JPEG for a JPEG's name, or else as PNG.
    /// The same, but in place of no file at all, since any may be an original.
    censored,
  };

  /// Gives every picture its name, and makes the folder. Throws if that lies inside one of
  /// `inputs`.
  OutputFolder(std::filesystem::path folder, Contents contents,
               const std::vector<std::string>& inputs, PictureWalk::Scope scope);

  /// Returns the file's path. Any threads may call it at once.
  [[nodiscard]] std::string write(const PictureWalk::Entry& entry, const Image& image) const;

  static bool is_same(const std::filesystem::path& one, const std::filesystem::path& other);

 private:
  std::filesystem::path folder_;
  Contents contents_;
  std::map<std::string, std::string> names_;  // By the picture's path.
  std::set<std::pair<dev_t, ino_t>> originals_;
};

/// With its parents. Throws io_error.
void make_folder(const std::filesystem::path& folder);

}  // namespace infer::cli
