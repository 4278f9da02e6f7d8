#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "infer/export.h"
#include "infer/model.h"

namespace infer {

/// How a model runs on inputs of given shapes. The strings are for people to read, and may change
/// between releases.
struct Plan {
  struct Step {
    std::string name{};       ///< The node's name in the model file.
    std::string operation{};  ///< The operator and those fused into it: "Conv 3x3 + Relu".
    std::string kernel{};     ///< The code that runs it, such as "depthwise.avx2".
    Shape shape{};            ///< The first output's shape, in memory order.
    double flops = 0;         ///< Twice the multiply-adds of a convolution or matrix product.
    double seconds = 0;       ///< Set by Session::profile.
    std::size_t workspace_bytes = 0;  ///< The scratch memory that cuDNN asks for.
    /// The step's arithmetic: "fp32", "tf32", "fp16", "int16" or "int8", or an element type such as
    /// "int64".
    std::string type{};
  };

  /// A part of the graph that runs on one device, and has its shapes settled at one time.
  struct Stage {
    std::string device{};
    std::string reason{};   ///< Why it is a stage of its own. Empty for the main ones.
    std::size_t steps = 0;  ///< How many of `Plan::steps` it takes, after those of earlier stages.
    std::size_t nodes = 0;  ///< In place of steps, if its shapes depend on the data.
  };

  /// On a GPU, one for each launch. Only Session::profile shows those whose shapes depend on the
  /// data.
  std::vector<Step> steps{};
  std::vector<Shape> output_shapes{};  ///< A shape that depends on the data is [-1].
  std::size_t arena_bytes = 0;         ///< One for each session; on a GPU, one for all.
  std::size_t peak_live_bytes = 0;     ///< The most that is alive at once: the arena's lower bound.
  std::size_t weight_bytes = 0;     ///< The constants that the steps read, shared by all sessions.
  std::size_t workspace_bytes = 0;  ///< On a GPU, the scratch memory that all steps share.
  /// The length of the longest chain of dependent steps. On a GPU, other steps run in parallel with
  /// that chain.
  std::size_t longest_chain = 0;
  std::vector<Stage> stages{};  ///< Empty if there is only one.
};

/// Plans a run without executing it. Takes one shape for each of the model's inputs.
INFER_API Plan plan(const Model& model, std::span<const Shape> input_shapes);

/// Plans for the GPU that a cuDNN device profile describes. Needs cuDNN, but no GPU or driver.
/// Nothing can be timed, so each convolution gets cuDNN's first choice within the limits.
INFER_API Plan plan(const Model& model, std::span<const Shape> input_shapes,
                    const std::filesystem::path& gpu_profile);

/// What a model file asks for, whether or not infer can run it.
struct Inspection {
  struct UnsupportedNode {
    std::string name{};
    std::string op{};
    std::string reason{};
  };

  std::vector<TensorInfo> inputs{};
  std::vector<TensorInfo> outputs{};
  int opset = 0;
  std::string producer{};
  std::vector<UnsupportedNode> unsupported{};
};

/// Reads a model as Model::load does, but returns the unsupported nodes instead of throwing.
INFER_API Inspection inspect(const std::filesystem::path& path, const ModelLimits& limits = {});
/// Inspects a model in memory. For `place`, see Model::from_bytes().
INFER_API Inspection inspect(Bytes bytes, const ModelLimits& limits,
                             const std::filesystem::path& place);

}  // namespace infer
