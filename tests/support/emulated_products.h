// The products of bytes in software, on the host's lowest instruction set. With them every host
// tests all the lowering and packing, whichever instructions it has.
#pragma once

#include "engine/cpu/kernels/kernels.h"

namespace infer::test::emulated {

/// As VNNI has them, as AVX2 has them, and as NEON has them.
extern const cpu::ProductKernels bytes;
extern const cpu::ProductKernels paired_bytes;
extern const cpu::ProductKernels centred_bytes;

}  // namespace infer::test::emulated
