// Choosing how to run each convolution: from the cache, or else by timing a few candidates.
#pragma once

#include <map>
#include <string>

#include "cuda/convolution.h"
#include "cuda/memory.h"
#include "gpu/cache.h"

namespace infer::cuda {

/// One way to run a step.
struct Method {
  std::string kernel;  ///< As Plan::Step shows it and, for a convolution, as the cache stores it.
  Enqueue enqueue;
  std::size_t workspace_bytes = 0;
};

class Selector {
 public:
  struct Tally {
    int searched = 0;  ///< Convolutions for which cuDNN was asked for candidates.
    int timed = 0;     ///< Candidates.
    int restored = 0;
  };

  /// Without a `device`, nothing is timed and the first candidate wins. `identity` names the GPU
  /// and its driver in the cache's keys.
  Selector(const Device* device, Target target, const std::string& identity, Precision precision,
           gpu::Cache cache);

  /// Timing overwrites the output, and grows `workspace` within the limit.
  Method choose(const Convolution& work, const ConvolutionData& data, std::size_t workspace_limit,
                Workspace& workspace);

  /// Since the last call.
  Tally take_tally() { return std::exchange(tally_, {}); }

 private:
  class Search;

  const Device* device_;
  Target target_;
  Precision precision_;
  std::string stack_;
  gpu::Cache cache_;
  std::map<std::string, std::string> chosen_;  // So that a read-only disk costs no repeats.
  Tally tally_;
};

}  // namespace infer::cuda
