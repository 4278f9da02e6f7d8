#pragma once

#include "server/service/gpu_lane.h"
#include "server/service/log.h"

namespace infer::server {

/// A model, with a session for each worker, and a lane for whenever the library has it on a GPU.
class ServedModel {
 public:
  /// Hears, on any thread, why a GPU that was demanded does not work at the start.
  using GiveUp = std::function<void(const Error&)>;

  /// Loads it, and warms each session. Throws if the model cannot run.
  ServedModel(std::string name, const std::filesystem::path& file, const Settings& settings,
              int workers, Log& log, Metrics& metrics);

  /// Takes a settled policy, which may have no rules.
  void set_policy(const Policy& policy);

  /// In the background, if the options allow one.
  void start_gpu(GiveUp give_up);

  /// Hands the job to the GPU, or does it on this thread.
  void submit(Job job);

  /// Where a job would go now. The device is "none" if a demanded GPU is not working.
  [[nodiscard]] Placement placement() const { return shown(model_.placement()); }
  [[nodiscard]] bool is_ready() const { return placement().device != "none"; }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Model& model() const { return model_; }

  [[nodiscard]] bool takes_pictures() const { return predictor_.has_value(); }
  /// Empty unless it finds classes or boxes in them.
  [[nodiscard]] const std::vector<std::string>& labels() const;
  [[nodiscard]] bool moderates() const { return moderator_.has_value(); }

  // These throw bad_argument if the model cannot do that. They give every class.
  [[nodiscard]] const Predictor& predictor() const;
  [[nodiscard]] const Moderator& moderator() const;

 private:
  Model load(const std::filesystem::path& file);
  void warm_up(Runner& runner) const;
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

  Model model_;
  std::optional<Predictor> predictor_;
  std::string why_no_predictor_;
  std::optional<Moderator> moderator_;
  std::optional<RunnerPool> runners_;
  std::optional<GpuLane> lane_;
};

}  // namespace infer::server
