// The ways to run one convolution, and the names under which the cache keeps them.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "engine/cuda/product.h"
#include "engine/cuda/staging.h"

namespace infer::cuda {

/// One way to run a step.
struct Method {
  std::string kernel;  ///< As Plan::Step shows it and, for a convolution, as the cache stores it.
  Launches launches;
  std::size_t workspace_bytes = 0;
  /// Reads the output once more, if a library stored it. No later step needs to wait for that.
  Launches watch{};
  std::shared_ptr<const Weight> filter{};
  bool is_last_resort = false;  ///< cuDNN's general engine, at a few percent of the GPU's peak.
};

/// A convolution or a fully connected layer, at its place in a program.
struct Problem {
  Convolution work;
  ConvolutionData data;
  Elements elements;
  std::shared_ptr<const Weight> filter;  ///< At `data.filter`.
  bool is_fully_connected = false;       ///< It is then not offered to cuDNN.
  Launches watch{};                      ///< For a method in which a library stores the output.
  /// Whether the output's readers apply the upper half of a clip, so that a library may omit it.
  bool defers_ceiling = false;
  float input_ceiling = INFINITY;  ///< What a depthwise convolution must apply to its input.
};

class Candidates {
 public:
  /// `device` is null for a GPU that is only described.
  Candidates(const Device* device, const Target& target, Weights& weights, const Problem& problem,
             std::size_t workspace_limit);

  /// All that decides which method is best, but for the GPU and its libraries.
  [[nodiscard]] std::string description() const;

  /// The likeliest first, and a last resort only if there is nothing else. Without a device, it
  /// stops once it has one.
  [[nodiscard]] std::vector<Method> list();

  /// Empty unless list() might have given a method of this name.
  [[nodiscard]] std::optional<Method> restore(const std::string& name);

  /// A fault that may pass, and that has cost a candidate.
  [[nodiscard]] const std::optional<Fault>& trouble() const { return trouble_; }

 private:
  [[nodiscard]] std::vector<Method> on_libraries();
  void add_form(Form::Kind kind, std::size_t count, std::vector<Method>& methods);
  [[nodiscard]] ConvolutionGraph graph(const Staging& staging, bool fused);
  [[nodiscard]] Method on_cudnn(const Staging& staging, const ConvolutionPlan& plan) const;
  [[nodiscard]] std::vector<Method> on_cublas();
  [[nodiscard]] std::vector<Method> on_depthwise_kernels() const;

  const Device* device_;
  const Target& target_;
  Weights& weights_;
  const Problem& problem_;
  Convolution work_;  // As a library is to do it.
  std::size_t limit_;
  std::optional<Fault> trouble_;
};

}  // namespace infer::cuda
