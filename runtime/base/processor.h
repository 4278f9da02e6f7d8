// What the host's processors offer to this process.
#pragma once

namespace infer {

/// Each implies those that it extends.
enum class Feature {
  avx2,  ///< With FMA.
  avx_vnni,
  avx512,  ///< F, BW, DQ and VL.
  avx512_vnni,
  avx512_bf16,
  quick_bf16,   ///< As many of those products in a cycle as of floats, as on AMD's cores.
  dot_product,  ///< NEON's.
};

/// Whether both the processor and the kernel support it.
bool has(Feature feature);

/// Tells the core that this thread is waiting in a loop.
void spin_pause();

}  // namespace infer
