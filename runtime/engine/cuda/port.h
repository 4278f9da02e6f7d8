// Where runs enter and leave a program. A program has two ports, so one run's inputs are staged and
// cross the bus while the GPU works on the other's.
#pragma once

#include "base/worker_pool.h"
#include "engine/cuda/arena.h"
#include "engine/cuda/entrance.h"
#include "engine/cuda/replay.h"

namespace infer::cuda {

/// Everything here needs a Device::Scope.
class Port {
 public:
  /// `inbox` is where large inputs arrive on the GPU. The kernels read small ones where they are
  /// staged, which is quicker than a copy. `pool` may be null.
  Port(const Device& device, const Arena& arena, std::span<std::byte> inbox, WorkerPool* pool);

  /// The device's queue, with this port's inputs and outputs.
  [[nodiscard]] Queue queue(void* workspace) const;

  /// Captures the work of one run. Needs the turn.
  void capture(void* workspace, const Enqueue& run) { replay_.emplace(queue(workspace), run); }
  [[nodiscard]] const Replay& replay() const { return replay_.value(); }

  /// The rest is for the holder of this mutex, in this order.
  std::mutex mutex;

  void stage(std::span<const Entrance> entrances, const Operands& buffers) const;
  /// Holds the turn only while it queues the run, and then waits for the outputs.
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
