#pragma once

#include <memory>

#include "server/gpu_lane.h"
#include "server/policy.h"

namespace infer::server {

/// A model on the CPU, with a session for each worker, and on the GPU whenever that works.
class ServedModel {
 public:
  /// Loads it for the CPU, and warms each session. Throws if it cannot run.
  ServedModel(ModelSource source, int workers);

  /// Starts the GPU in the background, if the options allow one.
  void start_gpu(GpuLane::Abort abort);

  /// Hands the job to the GPU, or does it now in the session of `worker`.
  void submit(Job job, int worker);

  /// Where a job would go now. The device is "none" if a demanded GPU is not working.
  [[nodiscard]] Placement placement() const;
  [[nodiscard]] bool is_ready() const { return placement().device != "none"; }

  [[nodiscard]] const std::string& name() const { return source_.name; }
  [[nodiscard]] const Model& model() const { return model_; }

  /// Empty if the model does not classify pictures.
  [[nodiscard]] const std::vector<std::string>& labels() const { return labels_; }

  /// Throws a Refusal if the model does not classify pictures. It ranks every class.
  [[nodiscard]] const Classifier& classifier() const;

  Policy policy;

 private:
  ModelSource source_;
  Model model_;
  std::optional<Classifier> classifier_;
  std::string why_no_classifier_;
  std::vector<std::string> labels_;
  std::vector<Runner> runners_;
  std::unique_ptr<GpuLane> gpu_;
};

}  // namespace infer::server
