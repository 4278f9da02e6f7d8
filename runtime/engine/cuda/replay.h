// Running the same work again and again, at the cost of one launch, and timing it.
#pragma once

#include <string>

#include "engine/cuda/device.h"
#include "engine/cuda/order.h"

namespace infer::cuda {

/// Work captured as a CUDA graph. The caller must hold Device::turn().
class Replay {
 public:
  /// Captures `repeats` of `work` as a CUDA graph. If that fails, launch() makes plain launches.
  /// The work must have run before: kernels load on first use, which a capture forbids.
  Replay(const Queue& queue, Enqueue work, int repeats = 1);

  void launch() const;
  /// Why there is no graph. Empty if there is one.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  void enqueue_all() const;
  void capture();

  Queue queue_;
  Enqueue work_;
  int repeats_;
  Owned<CUgraphExec, &DriverApi::cuGraphExecDestroy> graph_;
  std::string failure_;
};

/// Combines the steps. In a CUDA graph, each step waits only for its predecessors in `order`.
/// Outside a graph, the steps run one after another.
Enqueue side_by_side(std::vector<Enqueue> steps, Order order);

/// Runs `work` once, and returns a lower bound on its GPU time. Time on the host, such as for
/// loading a kernel, is left out.
double least_seconds_of_first_run(const Device& device, const Queue& queue, const Enqueue& work);

/// The GPU time of `work`, which must be safe to repeat. `first_run` is the time of its first run,
/// and decides the number of repeats.
double seconds_for(const Device& device, const Queue& queue, const Enqueue& work, double first_run);

}  // namespace infer::cuda
