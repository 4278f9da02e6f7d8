// Programmatic dependent launch. From sm_90 on, a kernel of ours may start while the kernel before
// it still runs, which hides most of the time that a launch takes.
//
// Until it has called await_inputs(), a kernel may read only constants, and may write nothing.
// Every block must make that call, so that the end of a kernel implies the end of all kernels
// before it.
#pragma once

#include "cuda/kernels/pack.h"

namespace infer::cuda {

/// Waits for the kernels before this one, and lets the next kernel start.
INFER_KERNEL void await_inputs() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/// Asks for the line at `address` to be brought into the L2 cache.
INFER_KERNEL void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/// Whether the body calls await_inputs() itself, after it has started to load its weights.
template <typename Body>
concept AwaitsItself = Body::awaits_itself;

}  // namespace infer::cuda
