#include "engine/cpu/kernels/dense.h"
#include "engine/cpu/kernels/dots.h"

namespace infer::cpu::INFER_ISA {

constinit const ProductKernels float_products = direct_products_on<FloatDot>(INFER_ISA_NAME);

[[gnu::noinline]] void fetch_some(Upcoming& upcoming) {
  int64_t lines = upcoming.lines_a_tile;
  int64_t byte = upcoming.next_byte;
  while (lines > 0 && upcoming.next_region < Upcoming::max_regions) {
    Upcoming::Region& region = upcoming.regions[upcoming.next_region];
    if (region.data == nullptr || region.pixels == 0) {
      ++upcoming.next_region;
      continue;
    }
    for (; lines > 0 && byte < region.bytes; --lines, byte += Upcoming::line_bytes) {
      __builtin_prefetch(region.data + byte, 0, 2);
    }
    if (byte < region.bytes) break;
    byte = 0;
    if (--region.pixels > 0) region.data += region.stride;
  }
  upcoming.next_byte = byte;
}

}  // namespace infer::cpu::INFER_ISA
