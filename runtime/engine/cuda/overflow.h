// Decides where a run must check for values that are not finite. Such a check is called a watch,
// and sets a flag in GPU memory, the alarm. It is needed because a ReLU inside cuDNN or cuBLAS may
// turn a NaN into 0, which would make the scores finite but wrong.
//
// In fp16, an overflow stores an infinity, and the next convolution turns that into NaNs. So every
// stored infinity must be noticed. Our own kernels check as they store. A library's output is read
// once more, unless it cannot overflow, or an overflow is sure to be caught elsewhere.
//
// In fp32 and TF32, our own kernels just pass a NaN on. So the inputs of a layer with a fused ReLU
// are watched, unless the earlier weights prove them finite and too small for a sum to overflow.
#pragma once

#include <span>
#include <vector>

#include "engine/cuda/entrance.h"

namespace infer::cuda {

/// Whether cuDNN and cuBLAS can fuse the activation: it is ReLU or none.
bool is_fusable(const Activation& activation);

/// Whether a library may apply a ReLU in this task.
bool may_hide_nan(const Task& task);

/// For each task in fp16, whether its output must be watched. A copy checks as it copies, and a
/// library's output is read once more.
std::vector<bool> outputs_to_watch(const Schedule& schedule, std::span<const Entrance> entrances);

/// For each task in fp32 or TF32, the indices of the inputs that must be watched. Throws a lasting
/// fault if weights are so large that a sum could overflow even with watched inputs.
std::vector<std::vector<std::size_t>> inputs_to_watch(const Schedule& schedule,
                                                      std::span<const Entrance> entrances);

}  // namespace infer::cuda
