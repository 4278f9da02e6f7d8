#pragma once

#include <string_view>

#include "media/decoder.h"

namespace infer {

struct Format {
  std::string_view name;
  std::string_view signature;  ///< '?' matches any byte.
  OpenDecoder* open;           ///< Null if this build lacks the library.
};

/// The format that a file's first bytes announce. Throws bad_image, with what the file is instead,
/// unless this build decodes it.
const Format& decodable_format(std::string_view head);

}  // namespace infer
