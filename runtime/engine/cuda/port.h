// A port holds one run's pinned input and output buffers, and its CUDA graph. A program has two
// ports, so that one run's inputs are staged and uploaded while the GPU computes another run.
#pragma once

#include "base/worker_pool.h"
#include "engine/cuda/arena.h"
#include "engine/cuda/entrance.h"
#include "engine/cuda/replay.h"

namespace infer::cuda {

/// Everything here needs a Device::Scope.
class Port {
 public:
  /// `inbox` is where large inputs arrive on the GPU. Kernels read small inputs straight from
  /// pinned host memory, which is quicker than a copy. `pool` may be null.
  Port(const Device& device, const Arena& arena, std::span<std::byte> inbox, WorkerPool* pool);

  /// The device's queue, with this port's inputs and outputs.
  [[nodiscard]] Queue queue(void* workspace) const;

  /// Captures the work of one run as a CUDA graph. The caller must hold Device::turn().
  void capture(void* workspace, const Enqueue& run) { replay_.emplace(queue(workspace), run); }
  [[nodiscard]] const Replay& replay() const { return replay_.value(); }

  /// Hold this mutex while calling the functions below, in the order in which they are declared.
  std::mutex mutex;

  void stage(std::span<const Entrance> entrances, const Operands& buffers) const;
  /// Queues the run and waits for its outputs. Holds Device::turn() only while queueing.
  void run() const;
  [[nodiscard]] bool has_alarm() const;
  [[nodiscard]] const std::byte* output(std::size_t index) const {
    return outputs() + arena_.output_offset(index);
  }

 private:
  [[nodiscard]] std::byte* inputs() const { return static_cast<std::byte*>(pinned_.get()); }
  [[nodiscard]] std::byte* outputs() const { return inputs() + arena_.input_bytes(); }
  void upload(std::span<const std::byte> input, std::size_t offset) const;

  const Device& device_;
  const Arena& arena_;
  std::span<std::byte> inbox_;
  WorkerPool* pool_;
  Owned<void*, &DriverApi::cuMemFreeHost> pinned_;
  Event filled_ = make_event();
  Event done_ = make_event();
  std::optional<Replay> replay_;
};

}  // namespace infer::cuda
