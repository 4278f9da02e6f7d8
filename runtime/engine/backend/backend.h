// The interface between the engine and a device. Failures throw infer::Error.
//
//   Backend    one for each model: the device, and the weights in the device's own form
//   Program    one for each set of input shapes: steps and offsets; immutable
//   Executor   one for each session: a run's private state, such as an arena
//
// A Backend must outlive its Programs, and a Program its Executors.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "engine/backend/schedule.h"
#include "engine/backend/shared_arena.h"
#include "engine/passes/passes.h"
#include "infer/inspect.h"

namespace infer {

/// What a GPU computes a schedule in: fp32, tf32 or fp16.
constexpr Precision gpu_precision(Precision asked, bool is_for_pictures) {
  if (asked == Precision::automatic) return is_for_pictures ? Precision::tf32 : Precision::fp32;
  return asked == Precision::fast ? Precision::fp16 : asked;
}

class Executor {
 public:
  virtual ~Executor() = default;

  /// Runs the program on host memory of the schedule's input and output types, and allocates
  /// nothing. `step_seconds` is empty, or receives the time of each step.
  virtual void run(const Operands& buffers, std::span<double> step_seconds) = 0;
};

class Program {
 public:
  virtual ~Program() = default;

  [[nodiscard]] virtual const Plan& plan() const = 0;

  /// May be called from many threads at once.
  [[nodiscard]] virtual std::unique_ptr<Executor> make_executor() const = 0;

  /// The same, but one that works in host memory takes it from `arena`, which must outlive it.
  [[nodiscard]] virtual std::unique_ptr<Executor> make_executor_in(SharedArena& /*arena*/) const {
    return make_executor();
  }

  /// About how much memory it took that no earlier program of its back end had.
  [[nodiscard]] virtual std::size_t own_bytes() const {
    return plan().arena_bytes + plan().workspace_bytes;
  }
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// The device's name, as in Placement::device.
  [[nodiscard]] virtual std::string device() const = 0;

  /// Names the hardware and the third-party libraries on which this back end's results depend.
  [[nodiscard]] virtual std::string stack() const { return {}; }

  /// What the passes may fuse in the graphs for this back end.
  [[nodiscard]] virtual Fusions fusions() const = 0;

  /// Why it cannot run a task. Empty if it can.
  [[nodiscard]] virtual std::string obstacle(const Task& /*task*/) const { return {}; }

  /// Lowers a schedule to steps and plans their memory. Throws, naming the task, if the device
  /// cannot run a task. Calls must not overlap each other, but may overlap runs.
  [[nodiscard]] virtual std::unique_ptr<Program> compile(Schedule schedule) = 0;
};

}  // namespace infer
