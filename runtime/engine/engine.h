#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "engine/compiler.h"
#include "infer/model.h"
#include "onnx/import.h"

namespace infer {

/// What a Model is: a simplified network, and a compiler for the device that it runs on.
class Engine {
 public:
  Engine(std::filesystem::path path, Options options);

  static const std::shared_ptr<const Engine>& of(const Model& model) { return model.engine_; }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] int threads() const { return options_.threads; }
  [[nodiscard]] Placement placement() const { return {compiler_.device()}; }

  /// The program for these inputs. Throws bad_input if they do not fit the model.
  [[nodiscard]] std::shared_ptr<const CompiledPlan> plan_for(
      std::span<const TensorType> inputs) const;

  void log(LogLevel level, std::string_view message) const {
    if (options_.log) options_.log(level, message);
  }

 private:
  std::filesystem::path path_;
  Options options_;
  Network network_;
  mutable Compiler compiler_;
};

}  // namespace infer
