// PDQ, the perceptual hash of Meta's ThreatExchange, as its description gives it.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "pictures/media/picture_view.h"

namespace infer {

/// The highest bits come first.
using Hash256 = std::array<std::uint64_t, 4>;

std::string to_text(const Hash256& hash);
/// Returns nothing unless `text` is 64 hexadecimal digits, in either case.
std::optional<Hash256> hash_from_text(std::string_view text);

/// The Hamming distance. If that is more than `most`, the result may be any number above `most`.
inline int distance_between(const Hash256& one, const Hash256& other, int most) {
  // A population count by hand, since baseline x86-64 has no instruction for it.
  const auto differing = [&](std::size_t i) {
    std::uint64_t word = one[i] ^ other[i];
    word -= (word >> 1U) & 0x5555555555555555U;
    word = (word & 0x3333333333333333U) + ((word >> 2U) & 0x3333333333333333U);
    return static_cast<int>((((word + (word >> 4U)) & 0x0F0F0F0F0F0F0F0FU) * 0x0101010101010101U) >>
                            56U);
  };
  const int half = differing(0) + differing(1);
  return half > most ? half : half + differing(2) + differing(3);
}

/// A picture of a lower quality is too plain for its hash to tell it from others.
inline constexpr int least_quality = 50;

struct PdqHashes {
  /// The picture's own hash, and then those of its seven rotations and mirror images.
  std::array<Hash256, 8> orientations{};
  int quality = 0;
};

PdqHashes pdq_hashes(const PictureView& picture);

}  // namespace infer
