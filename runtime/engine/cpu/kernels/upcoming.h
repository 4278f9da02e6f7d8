#pragma once

#include <cstddef>

#include "base/arithmetic.h"

namespace infer::cpu {

/// Feature maps that will soon be read or written. A product fetches a few cache lines of them
/// before each of its tiles, so that maps too large for the cache move while it computes.
struct Upcoming {
  struct Region {
    const std::byte* data = nullptr;  ///< Null for none.
    int64_t pixels = 0;
    int64_t bytes = 0;  ///< Of each pixel.
    int64_t stride = 0;
  };

  static constexpr int64_t line_bytes = 64;
  static constexpr int max_regions = 3;

  Region regions[max_regions];  ///< Each shrinks as it is fetched.
  int64_t lines_a_tile = 0;
  int next_region = 0;
  int64_t next_byte = 0;
};

}  // namespace infer::cpu
