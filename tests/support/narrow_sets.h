#pragma once

#include <vector>

#include "engine/cpu/instruction_sets.h"

namespace infer::test {

/// A kernel set for each arithmetic of bytes that the host can run, be it the fastest or not. The
/// emulated ones come last, so there are always some.
std::vector<cpu::KernelSet> sets_with_bytes();

/// The same for int16, of which a host may have none. Their floats seem so slow that every layer
/// which can be rounded is.
std::vector<cpu::KernelSet> sets_with_int16();

/// The sets with int16, each with products of bytes that are too slow to be chosen over it.
std::vector<cpu::KernelSet> sets_with_exact_winograd();

}  // namespace infer::test
