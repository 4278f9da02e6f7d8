#pragma once

#include <string_view>
#include <vector>

#include "pictures/vision/pdq.h"

namespace infer {

/// The entries of a list of hashes, as docs/moderation.md describes the file. Throws bad_config,
/// with the line's number, wherever an entry might be lost.
std::vector<Hash256> read_hashes(std::string_view text);

}  // namespace infer
