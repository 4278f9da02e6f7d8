// Choosing how to run each convolution: from the cache, or else by timing its candidates.
#pragma once

#include <map>
#include <string>

#include "engine/cuda/candidates.h"
#include "engine/cuda/memory.h"
#include "engine/gpu/cache.h"

namespace infer::cuda {

class Selector {
 public:
  struct Tally {
    int searched = 0;  ///< Layers whose candidates were listed.
    int timed = 0;     ///< Candidates that were timed.
    int restored = 0;
  };

  /// Without a `device`, nothing is timed and the first candidate wins. `identity` names the GPU
  /// and its driver.
  Selector(const Device* device, Target target, const std::string& identity, Weights& weights,
           gpu::Cache cache);

  /// Timing overwrites the output, and grows `workspace` within the limit.
  Method choose(const Problem& problem, std::size_t workspace_limit, Workspace& workspace);

  /// The GPU, its driver and its libraries, as the cache's keys name them.
  [[nodiscard]] const std::string& stack() const { return stack_; }

  /// Returns the counts since the last call, and resets them.
  Tally take_tally() { return std::exchange(tally_, {}); }

 private:
  /// The fastest method, if any runs, and the fault of a method that failed, if any.
  struct Outcome {
    std::optional<Method> best;
    std::optional<Fault> failure;
  };

  Outcome search(const Problem& problem, std::size_t workspace_limit, Workspace& workspace);

  const Device* device_;
  Target target_;
  std::string stack_;
  Weights& weights_;
  gpu::Cache cache_;
  // In memory too, so that a read-only cache does not cause repeated searches.
  std::map<std::string, std::string> chosen_;
  Tally tally_;
};

}  // namespace infer::cuda
