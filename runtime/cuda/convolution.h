// A convolution in cuDNN's graph API: its candidates, and plans built from them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cuda/descriptor.h"
#include "infer/model.h"
#include "ops/geometry.h"

namespace infer::cuda {

/// Of every tensor that cuDNN is given, in bytes.
inline constexpr int64_t alignment = 256;

/// What cuDNN plans for: a handle on a real GPU, or a descriptor of a device profile.
using Target = std::variant<cudnnHandle_t, Descriptor>;

Descriptor describe_device(std::string_view profile_json);

/// What follows the convolution inside cuDNN. Only these sequences have precompiled engines.
struct Tail {
  bool residual = false;
  bool bias = false;
  bool relu = false;
};

/// Dense, channels-last tensors. The filter's order is output, y, x, input.
struct ConvolutionData {
  void* input = nullptr;
  void* filter = nullptr;
  void* bias = nullptr;
  void* residual = nullptr;
  void* output = nullptr;
};

/// An engine and its settings: all that is needed to build a plan again.
struct Algorithm {
  int64_t engine = 0;
  std::map<int, int64_t> knobs{};

  bool operator==(const Algorithm&) const = default;
};

struct ConvolutionPlan {
  Algorithm algorithm;
  Tail tail;
  Descriptor descriptor;
  std::size_t workspace_bytes = 0;

  void enqueue(cudnnHandle_t handle, const ConvolutionData& data, void* workspace) const;
};

class ConvolutionGraph {
 public:
  /// The activation and the pitches of `work` are not read.
  ConvolutionGraph(Target target, const Convolution& work, Tail tail, Precision precision);

  /// Plans for the first `count` of cuDNN's ranked candidates that build() accepts.
  [[nodiscard]] std::vector<ConvolutionPlan> candidates(std::size_t workspace_limit,
                                                        std::size_t count) const;

  /// Empty if cuDNN refuses the algorithm, if it needs more workspace or run-time compilation, or
  /// if it is less exact than the precision allows or not deterministic.
  [[nodiscard]] std::optional<ConvolutionPlan> build(const Algorithm& algorithm,
                                                     std::size_t workspace_limit) const;

 private:
  [[nodiscard]] std::vector<Descriptor> ranked(cudnnBackendHeurMode_t mode) const;
  [[nodiscard]] bool allows(const Descriptor& engine) const;
  /// A descriptor that knows the device profile, if there is one, as its attribute `name`.
  [[nodiscard]] Descriptor for_target(cudnnBackendDescriptorType_t type,
                                      Descriptor::Name name) const;

  Target target_;
  Tail tail_;
  Precision precision_;
  Descriptor graph_;
};

}  // namespace infer::cuda
