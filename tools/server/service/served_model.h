#pragma once

#include "infer/hub.h"
#include "server/service/gpu_lane.h"
#include "server/service/log.h"

namespace infer::server {

/// A loaded model, with a CPU runner for each worker and a GpuLane for whenever the model is on a
/// GPU.
class ServedModel {
 public:
  /// Called on any thread with the reason, if a GPU was demanded and does not work at the start.
  using GiveUp = std::function<void(const Error&)>;

  /// Loads the model, and warms up each runner. Throws if the model cannot run.
  ServedModel(std::string name, const hub::Located& located, ClassifierOptions options,
              const Settings& settings, int workers, Log& log, Metrics& metrics);

  /// Whether the model's files at `located` are the same as when it was loaded.
  [[nodiscard]] bool is_current(const hub::Located& located) const;

  /// Starts the GPU in the background, if the options allow a GPU. Only the first call has an
  /// effect.
  void start_gpu(GiveUp give_up);

  /// Hands the job to the GPU, or does it on this thread.
  void submit(Job job);

  /// Where a job would go now. The device is "none" if a demanded GPU is not working.
  [[nodiscard]] Placement placement() const { return shown(model_.placement()); }
  [[nodiscard]] bool is_ready() const { return placement().device != "none"; }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Model& model() const { return model_; }

  [[nodiscard]] bool takes_pictures() const { return predictor_.has_value(); }
  /// Empty unless the model gives classes or boxes.
  [[nodiscard]] const std::vector<std::string>& labels() const;

  /// A predictor that returns every class. Throws bad_argument if the model takes only tensors.
  [[nodiscard]] const Predictor& predictor() const;

 private:
  Model load(const hub::Located& located);
  [[nodiscard]] std::string stamp_of(const hub::Located& located) const;
  void warm_up(JobRunner& runner) const;
  void report(const Placement& placement, bool has_failed);
  [[nodiscard]] Placement shown(Placement placement) const;

  std::string name_;
  const Settings& settings_;
  const bool demands_gpu_;
  Log& log_;
  Metrics& metrics_;

  // For report(), which the model's own thread calls for as long as the model lives.
  GiveUp give_up_;
  std::optional<std::pair<Placement, bool>> reported_at_load_;
  bool has_worked_ = false;
  bool is_failing_ = false;

  const std::filesystem::path labels_file_;
  const std::string stamp_;
  Model model_;
  std::optional<Predictor> predictor_;
  std::string why_no_predictor_;
  std::optional<JobRunnerPool> runners_;
  std::optional<GpuLane> lane_;
};

}  // namespace infer::server
