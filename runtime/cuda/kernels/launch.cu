// The one file that nvcc compiles.
#include "cuda/kernels/kernel.h"

namespace infer::cuda {

constexpr unsigned usual_block = 4 * warp_size;

/// A grid constant can be indexed where it lies, without a copy for each thread. Left to seek as
/// many blocks as fit, ptxas would save registers by putting each load back beside its use.
template <typename Body>
__global__ void __launch_bounds__(has_team<Body> ? Team::most_threads : usual_block, 1)
    run(const __grid_constant__ Body body) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (thread < static_cast<unsigned>(body.threads)) body(static_cast<int>(thread));
}

cudaError_t launch(const Kernel& kernel, cudaStream_t stream) {
  const auto launch_body = [&](auto body) {
    unsigned block = usual_block;
    if constexpr (has_team<decltype(body)>) {
      if (body.team.size() > warp_size) block = body.team.size();
    }
    void* arguments[] = {&body};
    const unsigned blocks = (static_cast<unsigned>(body.threads) + block - 1) / block;
    return cudaLaunchKernel(run<decltype(body)>, blocks, block, arguments, 0, stream);
  };
  return std::visit(launch_body, kernel);
}

}  // namespace infer::cuda
