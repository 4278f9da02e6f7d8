// What the host's processors offer to this process.
#pragma once

namespace infer {

/// Instruction-set extensions. Each implies the extensions that it builds on.
enum class Feature {
  none,  ///< What every processor has.
  avx2,  ///< With FMA.
  avx_vnni,
  avx512,  ///< F, BW, DQ and VL.
  avx512_vnni,
  dot_product,  ///< NEON's dot-product instructions.
  sha256,
};

/// Whether both the processor and the kernel support the feature.
bool has(Feature feature);

/// Tells the core that this thread is waiting in a loop.
void spin_pause();

}  // namespace infer
