#pragma once

#include <string_view>

#include "pictures/media/decoder.h"

namespace infer {

struct Format {
  std::string_view name;
  std::string_view signature;  ///< '?' matches any byte.
  const Codec* codec;          ///< Null if this build lacks the library.
  std::size_t period = 0;      ///< If set, the signature recurs after every so many bytes.
};

/// The number of bytes that tell a file's format, or that it is a failed download.
inline constexpr std::size_t format_head = 1024;

/// The first format of that name. Throws bad_image unless this build decodes it.
const Format& format_named(std::string_view name);

/// The format that a file's first bytes announce. Throws bad_image, with what the file is instead,
/// unless this build decodes it.
const Format& decodable_format(std::string_view head);

}  // namespace infer
