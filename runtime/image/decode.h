#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "image/picture.h"

namespace infer {

inline constexpr std::size_t max_picture_bytes = std::size_t{1} << 30U;

/// The picture as a viewer shows it: upright, and over white where it is transparent. Its format
/// is told from its content. Throws bad_image, or limit_exceeded before it decodes a pixel.
Picture decode(std::span<const std::byte> bytes, int64_t max_pixels);

/// The bytes of a picture file. Anything else is refused from its first bytes, however long it is.
std::string read_picture_file(const std::filesystem::path& path);

}  // namespace infer
