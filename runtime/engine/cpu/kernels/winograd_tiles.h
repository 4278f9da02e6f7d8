#pragma once

#include "engine/cpu/kernels/isa.h"

namespace infer::cpu::INFER_ISA {

/// Calls `visit(index, image, y, x)` with the first output of each tile, and its place in `tiles`.
template <typename Visit>
void for_each_tile(const Convolution& work, Tiling tiling, Range tiles, const Visit& visit) {
  const int64_t height = winograd_forms[tiling.y].outputs;
  const int64_t width = winograd_forms[tiling.x].outputs;
  const int64_t down = divide_up(work.y.output, height);
  const int64_t across = divide_up(work.x.output, width);
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    visit(tile - tiles.begin, tile / across / down, tile / across % down * height,
          tile % across * width);
  }
}

}  // namespace infer::cpu::INFER_ISA
