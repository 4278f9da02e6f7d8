// What a file in a folder seems to be.
#pragma once

#include <filesystem>

namespace infer::cli {

/// In ascending order: a PictureWalk takes every kind from some minimum up.
enum class FileKind {
  other,
  shown,  ///< A video, or a format that viewers show and infer cannot decode.
  picture,
};

FileKind kind_by_name(const std::filesystem::path& path);

/// A file that cannot be read counts as a picture, so that its error gets a row.
FileKind kind_by_content(const std::filesystem::path& path);

}  // namespace infer::cli
