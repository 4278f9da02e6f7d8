#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "image/picture.h"
#include "infer/classifier.h"

namespace infer {

inline constexpr std::size_t max_picture_bytes = std::size_t{1} << 30U;

struct DecodeOptions {
  int64_t max_pixels = 0;
  /// If set, a decoder may shrink the upright picture as long as it stays at least this large.
  std::optional<Preprocessing::Size> least_size{};
};

/// The picture as a viewer shows it: upright, and over white where it is transparent. Its format
/// is told from its content. Throws bad_image, or limit_exceeded before it decodes a pixel.
Picture decode(std::span<const std::byte> bytes, const DecodeOptions& options);

/// The bytes of a picture file. Anything else is refused from its first bytes, however long it is.
std::string read_picture_file(const std::filesystem::path& path);

}  // namespace infer
