// A schedule made ready on the GPU. It takes all of its memory there when it is made, so a run
// cannot run out, and its sessions take turns in its one arena.
#pragma once

#include <optional>

#include "backend/backend.h"
#include "cuda/lower.h"
#include "cuda/replay.h"

namespace infer::cuda {

/// What a model's programs share.
struct Resources {
  const Device* device;  ///< Null for a GPU that is only described.
  const Options& options;
  Heap& heap;
  Weights& weights;
  Selector& selector;
};

class CudaProgram final : public Program {
 public:
  /// The caller holds a Device::Scope.
  CudaProgram(Schedule schedule, const Resources& resources);
  ~CudaProgram() override;

  [[nodiscard]] const Plan& plan() const override { return plan_; }
  [[nodiscard]] std::unique_ptr<Executor> make_executor() const override;

 private:
  friend class CudaExecutor;

  /// All that has to be freed within a Scope.
  struct Holdings {
    Arena arena;
    Workspace workspace;
    Lowered lowered{};
    std::vector<Method> methods{};  ///< One for each step.
    std::optional<Replay> replay{};
  };

  void settle_with_step_down(const Resources& resources);
  void settle(std::size_t workspace_limit);
  void describe();

  const Device* device_;
  Precision precision_;
  Schedule schedule_;
  std::optional<Holdings> held_;
  Plan plan_;
};

}  // namespace infer::cuda
