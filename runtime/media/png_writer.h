#pragma once

#include <string>

#include "media/picture.h"

namespace infer {

/// The bytes of a PNG file that holds `picture`.
std::string encode_png(const Picture& picture);

}  // namespace infer
