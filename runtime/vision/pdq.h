// PDQ, the perceptual hash of Meta's ThreatExchange, as its description gives it.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "media/picture_view.h"

namespace infer {

/// The highest bits come first.
using Hash256 = std::array<std::uint64_t, 4>;

std::string to_text(const Hash256& hash);
/// Nothing unless it is 64 hexadecimal digits, in either case.
std::optional<Hash256> hash_from_text(std::string_view text);

struct PdqHashes {
  /// Of the picture, and then of each way to turn and mirror it.
  std::array<Hash256, 8> orientations{};
  int quality = 0;
};

PdqHashes pdq_hashes(const PictureView& picture);

}  // namespace infer
