// The one file that nvcc compiles.
#include "cuda/kernels/kernel.h"

namespace infer::cuda {

constexpr unsigned block_size = 4 * warp_size;

/// A grid constant can be indexed where it lies, without a copy for each thread.
template <typename Body>
__global__ void __launch_bounds__(block_size) run(const __grid_constant__ Body body) {
  const unsigned thread = blockIdx.x * block_size + threadIdx.x;
  if (thread < static_cast<unsigned>(body.threads)) body(static_cast<int>(thread));
}

cudaError_t launch(const Kernel& kernel, cudaStream_t stream) {
  const auto launch_body = [&](auto body) {
    void* arguments[] = {&body};
    const unsigned blocks = (static_cast<unsigned>(body.threads) + block_size - 1) / block_size;
    return cudaLaunchKernel(run<decltype(body)>, blocks, block_size, arguments, 0, stream);
  };
  return std::visit(launch_body, kernel);
}

}  // namespace infer::cuda
