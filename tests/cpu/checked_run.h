#pragma once

#include "engine/cpu/instruction_sets.h"
#include "support/harness.h"

namespace infer::test {

struct CheckedRun {
  std::vector<Tensor> outputs;
  Plan plan;
};

/// Runs on the tuned kernels of `set` and one thread. Expects the same bits from `threads`, and
/// that a run allocates nothing.
CheckedRun checked_run(const Network& network, std::span<const Tensor> inputs,
                       const cpu::KernelSet& set, int64_t threads,
                       Precision precision = Precision::fp32);

}  // namespace infer::test
