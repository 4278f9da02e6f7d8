// The static memory plan: sizes and lifetimes in, offsets out.
#pragma once

#include <span>
#include <vector>

#include "base/arithmetic.h"

namespace infer {

/// Memory that is needed from step `first` through step `last`.
struct Block {
  int64_t bytes = 0;
  int64_t first = 0;
  int64_t last = 0;
};

struct ArenaLayout {
  std::vector<int64_t> offsets;  ///< One for each block.
  int64_t bytes = 0;
  int64_t peak_live_bytes = 0;  ///< No layout can be smaller.
};

/// Places blocks so that none overlaps another that is alive at the same step. Offsets and sizes
/// are multiples of `alignment`.
ArenaLayout lay_out(std::span<const Block> blocks, int64_t alignment);

}  // namespace infer
