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
  /// The overflow check on an output that a library wrote. No later step needs to wait for it.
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
  bool is_fully_connected = false;       ///< Such a layer is not offered to cuDNN.
  Launches watch{};  ///< The overflow check, for a method in which a library writes the output.
  /// Whether the output's readers apply a clip's upper bound, so that a library may omit it.
  bool defers_ceiling = false;

  /// The upper bound that a depthwise convolution must apply to its input.
  float input_ceiling = INFINITY;
};

class Candidates {
 public:
  /// `device` is null for a device profile.
  Candidates(const Device* device, const Target& target, Weights& weights, const Problem& problem,
             std::size_t workspace_limit);

  /// A cache key: everything that decides which method is best, except the GPU and its libraries.
  [[nodiscard]] std::string description() const;

  /// The candidates, the most promising first. A last resort is listed only if there is nothing
  /// else. Without a device, the search stops at the first good candidate.
  [[nodiscard]] std::vector<Method> list();

  /// Rebuilds a method from its cached name. Empty unless list() could have given that method.
  [[nodiscard]] std::optional<Method> restore(const std::string& name);

  /// A transient fault, if any, that kept a candidate off the list.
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
  Convolution work_;  // The problem's work, less any deferred upper bound.
  std::size_t limit_;
  std::optional<Fault> trouble_;
};

}  // namespace infer::cuda
