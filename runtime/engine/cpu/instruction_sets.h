#pragma once

#include <string>
#include <vector>

#include "engine/cpu/kernels/kernels.h"

namespace infer::cpu {

/// What a back end runs on: an instruction set's kernels, with some of its arithmetics.
struct KernelSet {
  std::string name;
  const TunedKernels& tuned;
  const GeneralKernels& general;
  std::vector<const ProductKernels*> products;

  /// The first for that element, or null. There always is one for floats.
  [[nodiscard]] const ProductKernels* products_for(Element element) const;
};

/// One for each width of vector that this processor has, with every arithmetic that it can run. The
/// widest comes first.
const std::vector<KernelSet>& supported_kernel_sets();

}  // namespace infer::cpu
