// The one file that nvcc compiles. It becomes a fatbin, and has no host code.
#include "engine/cuda/kernels/kernel.h"

// A grid constant can be indexed where it lies, without a copy for each thread.
#if __CUDA_ARCH__ >= 700
#define INFER_GRID_CONSTANT __grid_constant__
#else
#define INFER_GRID_CONSTANT
#endif

namespace infer::cuda {

template <typename Body>
__device__ __forceinline__ void run(const Body& body) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (thread < static_cast<unsigned>(body.threads)) body(static_cast<int>(thread));
}

// Left to seek as many blocks as fit, ptxas would save registers by putting each load back beside
// its use.
#define INFER_DEFINE(name, ...)                                               \
  extern "C" __global__ void __launch_bounds__(largest_block<__VA_ARGS__>, 1) \
      name(const INFER_GRID_CONSTANT __VA_ARGS__ body) {                      \
    run(body);                                                                \
  }
INFER_KERNELS(INFER_DEFINE)

}  // namespace infer::cuda
