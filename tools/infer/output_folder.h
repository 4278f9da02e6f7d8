#pragma once

#include <unordered_map>

#include "infer/image.h"
#include "outputs.h"
#include "picture_walk.h"

namespace infer::cli {

/// A folder that gets one image for each picture of a walk, in the same subfolders as the input.
/// Any number of threads may call the functions at once.
class OutputFolder {
 public:
  enum class Contents {
    results,  ///< As PNG.
    copies,   ///< As JPEG for a JPEG's name, or else as PNG.
  };

  /// Chooses every picture's output name, and creates the folder. Throws if the folder lies inside
  /// an input folder.
  OutputFolder(std::string_view flag, std::filesystem::path folder, Contents contents,
               const Outputs& outputs, PictureWalk walk);

  /// Whether a file with this picture's output name existed at the start.
  [[nodiscard]] bool is_taken(const PictureWalk::Entry& entry) const;

  /// Returns the file's path. Throws a Clash if that name was taken and the file must stay.
  [[nodiscard]] std::string write(const PictureWalk::Entry& entry, const Image& image) const;

  /// Not an Error, since it ends the whole command and is not the picture's fault.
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
