#pragma once

#include <unordered_map>

#include "infer/image.h"
#include "outputs.h"
#include "picture_walk.h"

namespace infer::cli {

/// Where a picture is written for each picture of a walk, in the same subfolders. Any threads may
/// call the functions at once.
class OutputFolder {
 public:
  enum class Contents {
    results,  ///< As PNG.
    copies,   ///< As JPEG for a JPEG's name, or else as PNG.
  };

  /// Gives every picture its name, and makes the folder. Throws if that lies inside an input.
  OutputFolder(std::string_view flag, std::filesystem::path folder, Contents contents,
               const Outputs& outputs, PictureWalk walk);

  /// Whether a file had this picture's name at the start.
  [[nodiscard]] bool is_taken(const PictureWalk::Entry& entry) const;

  /// Returns the file's path. Throws a Clash if that name was taken and the file must stay.
  [[nodiscard]] std::string write(const PictureWalk::Entry& entry, const Image& image) const;

  /// No Error, since it ends the command and is no fault of a picture's.
  struct Clash : std::runtime_error {
    using runtime_error::runtime_error;
  };

 private:
  struct Name {
    std::string text;
    bool is_taken;
  };

  std::string_view flag_;
  std::filesystem::path folder_;
  const Outputs& outputs_;
  std::unordered_map<std::string, Name> names_;  // By the picture's path.
};

}  // namespace infer::cli
