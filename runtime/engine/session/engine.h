#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "base/log.h"
#include "engine/onnx/import.h"
#include "engine/session/dispatcher.h"
#include "infer/model.h"

namespace infer {

/// What a Model is: a simplified network, its plans, and a dispatcher for the devices that run
/// them.
class Engine {
 public:
  Engine(const ModelSource& source, Options options);

  static const std::shared_ptr<const Engine>& of(const Model& model) { return model.engine_; }

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Empty for a model from memory.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] int threads() const { return options_.threads; }
  [[nodiscard]] CpuPlanner& cpu() const { return cpu_; }
  [[nodiscard]] Dispatcher& dispatcher() const { return dispatcher_; }

  // These throw bad_input if the inputs do not fit the model, or if a plan needs an input's
  // elements and only its type is given.
  [[nodiscard]] Route route_tensors(std::span<const Tensor> inputs,
                                    const std::optional<Levels>& levels, bool is_of_pictures) const;
  [[nodiscard]] Route route(std::span<const TensorType> inputs) const;
  /// Empty if a shape depends on the data, so that only a run can tell.
  [[nodiscard]] std::vector<TensorType> output_types(const Signature& inputs) const;
  /// The network with a type for every value, which costs far less than a plan. Of the values whose
  /// shapes depend on the data, only the outputs get types: those that they have for a picture of
  /// zeros.
  [[nodiscard]] Graph typed_graph(std::span<const TensorType> inputs) const;
  [[nodiscard]] Plan plan_for_profile(std::span<const TensorType> inputs,
                                      const std::filesystem::path& gpu_profile) const;

  /// As Dispatcher::keep_on_gpu(), up to the first signature that does not fit the model.
  void keep_on_gpu(std::span<const Signature> batches) const;

  void log(LogLevel level, std::string_view message) const { infer::log(options_, level, message); }

 private:
  std::string name_;
  std::filesystem::path path_;
  Options options_;
  Network network_;
  mutable CpuPlanner cpu_;
  mutable Dispatcher dispatcher_;
};

}  // namespace infer
