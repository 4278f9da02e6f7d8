// Running the same work again and again, at the cost of one launch.
#pragma once

#include "cuda/device.h"

namespace infer::cuda {

/// Everything here needs the device's turn.
class Replay {
 public:
  /// Runs `work` once and waits, since kernels load on first use, which a capture forbids. Then
  /// captures `repeats` of it as a CUDA graph. If that fails, launch() makes plain launches.
  Replay(const Device& device, void* workspace, Enqueue work, int repeats = 1);

  void launch() const;
  [[nodiscard]] bool is_graph() const { return graph_ != nullptr; }

 private:
  void enqueue_all() const;
  void capture();

  Queue queue_;
  Enqueue work_;
  int repeats_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
};

/// The GPU's time for `work`, which must bear repeating. Plain launches would measure the host.
double seconds_for(const Device& device, void* workspace, const Enqueue& work);

}  // namespace infer::cuda
