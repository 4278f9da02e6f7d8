// The ways to run one convolution, and the names under which the cache keeps them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cuda/product.h"
#include "cuda/staging.h"

namespace infer::cuda {

/// One way to run a step.
struct Method {
  std::string kernel;  ///< As Plan::Step shows it and, for a convolution, as the cache stores it.
  Enqueue enqueue;
  std::size_t workspace_bytes = 0;
  bool is_last_resort = false;  ///< cuDNN's general engine, at a few percent of the GPU's peak.
};

/// A convolution that is not depthwise, at its place in a program.
struct Problem {
  Convolution work;
  ConvolutionData data;
  Elements elements;
  ProductSpace product_space;
};

/// Whether the libraries can fuse it: it is ReLU or nothing.
bool is_fusable(const Activation& activation);

class Candidates {
 public:
  /// `device` is null for a GPU that is only described.
  Candidates(const Device* device, const Target& target, const Problem& problem,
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
  void add_form(Form::Kind kind, std::size_t count, std::vector<Method>& methods);
  [[nodiscard]] ConvolutionGraph graph(const Staging& staging, bool fused);
  [[nodiscard]] Method on_cudnn(const Staging& staging, const ConvolutionPlan& plan) const;
  [[nodiscard]] std::vector<Method> on_cublas();

  const Device* device_;
  const Target& target_;
  const Problem& problem_;
  const Convolution& work_;
  std::size_t limit_;
  std::optional<Fault> trouble_;
};

}  // namespace infer::cuda
