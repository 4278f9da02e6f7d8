#pragma once

#include <vector>

#include "cpu/kernels/kernels.h"

namespace infer::cpu {

/// The kernel sets that this processor can run, the fastest first.
std::vector<const KernelSet*> supported_kernel_sets();

}  // namespace infer::cpu
