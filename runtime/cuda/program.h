// A schedule made ready on the GPU. It takes all of its memory there when it is made, so a run
// cannot run out, and its sessions take turns in its one arena.
#pragma once

#include <optional>

#include "backend/backend.h"
#include "cuda/lower.h"
#include "cuda/replay.h"

namespace infer::cuda {

/// Where a run's inputs arrive.
struct Inbox {
  std::byte* address;
  Event filled = make_event();
  Event emptied = make_event();
  mutable std::mutex mutex{};  ///< Held from the first copy until `emptied` has been recorded.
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
    std::vector<Method> methods{};   ///< One for each step.
    std::optional<Replay> replay{};  ///< Of all steps but the entrances.
    std::vector<std::unique_ptr<Inbox>> inboxes{};
  };

  void settle_with_step_down(const Resources& resources);
  void settle(std::size_t workspace_limit);
  void describe();
  void report(const Resources& resources) const;
  [[nodiscard]] const Inbox& next_inbox() const {
    return *held_->inboxes[runs_++ % Arena::inboxes];
  }

  const Device* device_;
  Precision precision_;
  Schedule schedule_;
  std::vector<Entrance> entrances_;
  std::optional<Holdings> held_;
  Plan plan_;
  mutable std::atomic<std::size_t> runs_ = 0;
};

}  // namespace infer::cuda
