#pragma once

#include <string>
#include <vector>

#include "infer/inspect.h"
#include "support/narrow_sets.h"
#include "support/quantized_model.h"

namespace infer::test {

/// Runs a quantised model on every kernel set that has products of bytes.
class IntegerCase : public QuantizedModel {
 public:
  using QuantizedModel::QuantizedModel;

  /// Expects those, and the plain evaluation of their tasks, to be within `error` of the reference.
  /// Returns each set's plan for one thread.
  std::vector<Plan> check(double error = 0);

  /// Makes `y` an output, checks, and expects every layer to have run on integers. Returns the
  /// kernels, on which the sets must agree, without the name of the set.
  std::vector<std::string> check_integers(const Map& y, double error = 0);

  /// Seeded values stand in for those that are left out.
  std::vector<Tensor> inputs;
  std::vector<cpu::KernelSet> sets = sets_with_bytes();
};

}  // namespace infer::test
