// A convolution in cuDNN's graph API: its candidates, and plans built from them.
#pragma once

#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/cuda/descriptor.h"
#include "engine/ops/geometry.h"
#include "infer/model.h"

namespace infer::cuda {

/// The alignment of every block of GPU memory, in bytes.
inline constexpr int64_t alignment = 256;

/// The largest power of two, up to `alignment`, that divides the address.
inline int64_t alignment_of_address(const void* address) {
  return std::gcd(alignment, reinterpret_cast<std::intptr_t>(address));
}

/// What cuDNN plans for: a handle on a real GPU, or a descriptor of a device profile.
using Target = std::variant<cudnnHandle_t, Descriptor>;

Descriptor describe_device(std::string_view profile_json);

/// What follows the convolution inside cuDNN. Only these sequences have precompiled engines.
struct Tail {
  bool residual = false;
  bool bias = false;
  bool relu = false;
};

/// How the tensors lie in memory.
struct Storage {
  /// Dense NCHW if true. Otherwise NHWC, with the pitches of the Convolution.
  bool planar = false;

  int64_t alignment = cuda::alignment;  ///< Of the input, the residual and the output.
};

/// With channels last, the filter's order is output, y, x, input.
struct ConvolutionData {
  void* input = nullptr;
  void* filter = nullptr;
  void* bias = nullptr;
  void* residual = nullptr;
  void* output = nullptr;
};

/// An upper bound on cuDNN's knobs and notes. The counts in its header may be of an older version.
inline constexpr int most_knobs = 128;

/// An engine and its settings: all that is needed to build a plan again.
struct Algorithm {
  int64_t engine = 0;
  std::map<int, int64_t> knobs{};

  bool operator==(const Algorithm&) const = default;
};

/// Whether `algorithm` is cuDNN's general engine, on a convolution where that engine is very slow.
bool is_last_resort(const Algorithm& algorithm, const Convolution& work);

struct ConvolutionPlan {
  Algorithm algorithm;
  Tail tail;
  Descriptor descriptor;
  std::size_t workspace_bytes = 0;

  void enqueue(cudnnHandle_t handle, const ConvolutionData& data, void* workspace) const;
};

struct Offer {
  std::vector<ConvolutionPlan> plans;
  /// The least workspace that would admit a plan that cuDNN ranks above all of `plans`, or else 0.
  std::size_t wanted_bytes = 0;
};

class ConvolutionGraph {
 public:
  /// The activation of `work` is ignored. `trouble` receives any transient fault that loses a plan.
  ConvolutionGraph(Target target, const Convolution& work, Storage storage, Tail tail,
                   Precision precision, std::optional<Fault>& trouble);

  /// Goes through cuDNN's ranked candidates that build() accepts. Takes the first `count`, and then
  /// the best of each other engine. A count of 0 stops at the first that is not a last resort.
  [[nodiscard]] Offer offer(std::size_t workspace_limit, std::size_t count) const;

  /// Empty if cuDNN refuses the algorithm, if it needs more workspace or run-time compilation, or
  /// if it is less exact than the precision allows or not deterministic.
  [[nodiscard]] std::optional<ConvolutionPlan> build(const Algorithm& algorithm,
                                                     std::size_t workspace_limit) const;

 private:
  [[nodiscard]] std::vector<Descriptor> ranked(cudnnBackendHeurMode_t mode) const;
  [[nodiscard]] bool allows(const Descriptor& engine) const;
  /// A new descriptor. If the target is a device profile, it is set as the attribute `name`.
  [[nodiscard]] Descriptor for_target(cudnnBackendDescriptorType_t type,
                                      Descriptor::Name name) const;

  Target target_;
  Convolution work_;
  Tail tail_;
  Precision precision_;
  std::optional<Fault>& trouble_;
  Descriptor graph_;
};

}  // namespace infer::cuda
