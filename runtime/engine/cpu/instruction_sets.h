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

  /// The fastest arithmetic on `element`, or null if there is none. Floats always have an
  /// arithmetic.
  [[nodiscard]] const ProductKernels* products_for(Element element) const;
};

/// A kernel set for each vector width that this processor has, the widest first. Each set lists
/// every arithmetic that the processor can run.
const std::vector<KernelSet>& supported_kernel_sets();

}  // namespace infer::cpu
