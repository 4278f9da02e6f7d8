#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/session/engine.h"

namespace infer {

/// The implementation of a Session: the current route, and the working memory for its plan.
class Runner {
 public:
  explicit Runner(std::shared_ptr<const Engine> engine, bool takes_pictures = false);

  [[nodiscard]] const Engine& engine() const { return *engine_; }
  /// Whether infer itself prepares the inputs from pictures. See Precision::automatic.
  [[nodiscard]] bool takes_pictures() const { return takes_pictures_; }

  /// With levels, the runner takes bytes in place of the model's own input.
  void set_levels(std::optional<Levels> levels) { levels_ = std::move(levels); }

  /// Runs into new tensors. `profile`, if given, receives the plan that ran, with its times.
  std::vector<Tensor> run(std::span<const Tensor> inputs, Plan* profile = nullptr);

  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs);

  [[nodiscard]] Placement placement() const;

 private:
  void prepare(std::span<const Tensor> inputs);
  void take(Route route);
  std::vector<Tensor> run_prepared(std::span<const Tensor> inputs, Plan* profile);
  void run_program(std::span<const Tensor> inputs, std::span<Tensor> outputs, Plan* profile);
  void execute(Plan* profile);
  void check_outputs(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                     std::span<const TensorType> types) const;

  bool takes_pictures_;
  SharedArena arena_;
  // Each of these three must outlive the next.
  std::shared_ptr<const Engine> engine_;
  Route route_;
  std::unique_ptr<Executor> executor_;
  std::vector<Tensor> head_outputs_;  // For a plan with a tail.
  std::optional<Levels> levels_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
};

}  // namespace infer
