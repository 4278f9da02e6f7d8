// The one file that nvcc compiles. It becomes a fatbin, and has no host code.
#include "engine/cuda/kernels/kernel.h"

// A __grid_constant__ parameter can be indexed in place, without a copy for each thread.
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

// The launch bounds ask for one block per SM. Otherwise ptxas would save registers by moving each
// load next to its use, and the loads would no longer overlap.
#define INFER_DEFINE(name, ...)                                               \
  extern "C" __global__ void __launch_bounds__(largest_block<__VA_ARGS__>, 1) \
      name(const INFER_GRID_CONSTANT __VA_ARGS__ body) {                      \
    run(body);                                                                \
  }
INFER_KERNELS(INFER_DEFINE)

}  // namespace infer::cuda
