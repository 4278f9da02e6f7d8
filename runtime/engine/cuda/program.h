// A schedule compiled for the GPU. It allocates all its GPU memory when it is constructed, so a run
// cannot run out of memory. All its sessions share one arena, and take turns.
#pragma once

#include <deque>
#include <optional>

#include "engine/backend/backend.h"
#include "engine/cuda/lower.h"
#include "engine/cuda/port.h"
#include "engine/cuda/sequence.h"

namespace infer::cuda {

class CudaProgram final : public Program {
 public:
  /// The caller holds a Device::Scope.
  CudaProgram(Schedule schedule, const Resources& resources);
  ~CudaProgram() override;

  [[nodiscard]] const Plan& plan() const override { return plan_; }
  [[nodiscard]] std::unique_ptr<Executor> make_executor() const override;

  /// As Executor::run(), from any number of threads.
  void run(const Operands& buffers, std::span<double> step_seconds) const;

 private:
  /// All that has to be freed within a Scope.
  struct Holdings {
    Holdings(const Schedule& schedule, Precision precision, Heap& heap)
        : arena(schedule, precision), workspace(heap) {}

    Arena arena;
    Workspace workspace;
    std::optional<Sequence> sequence;
    mutable std::deque<Port> ports;
  };

  void settle_with_step_down(std::span<const Step> steps, const Resources& resources);
  void settle(std::span<const Step> steps, std::size_t workspace_limit);
  void report(const Resources& resources) const;
  [[nodiscard]] Port& lock_port() const;
  void time_launches(const Port& port, std::span<double> seconds) const;

  const Device* device_;
  Precision precision_;
  Schedule schedule_;
  std::vector<Entrance> entrances_;
  std::optional<Holdings> held_;
  Plan plan_;
  mutable std::atomic<std::size_t> waits_ = 0;
};

}  // namespace infer::cuda
