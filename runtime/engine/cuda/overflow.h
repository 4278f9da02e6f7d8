// Where a run has to look for values that are not finite.
//
// A ReLU inside cuDNN or cuBLAS may turn a NaN into 0, and the scores would be finite and wrong.
//
// In fp16, an overflow stores an infinity, and the next convolution makes NaNs of it. So no
// infinity may be stored unseen. Our own kernels raise the alarm as they store. What a library
// stores is read once more, unless it cannot overflow or the overflow must show elsewhere.
//
// In floats, our own kernels just pass a NaN on. So what such a ReLU's layer reads is looked at,
// unless the weights before it prove that it is finite and too small for a sum to overflow.
#pragma once

#include <span>
#include <vector>

#include "engine/cuda/entrance.h"

namespace infer::cuda {

/// Whether the libraries can fuse it: it is ReLU or nothing.
bool is_fusable(const Activation& activation);

/// Whether a library may apply a ReLU in this task.
bool may_hide_nan(const Task& task);

/// For each task in fp16, whether its output must be watched: by a copy as it goes, and otherwise,
/// if a library wrote it, by reading it once more.
std::vector<bool> outputs_to_watch(const Schedule& schedule, std::span<const Entrance> entrances);

/// For each task in floats, the places of the inputs that must be watched. Throws a lasting fault
/// for weights that are so large that no watch would do.
std::vector<std::vector<std::size_t>> inputs_to_watch(const Schedule& schedule,
                                                      std::span<const Entrance> entrances);

}  // namespace infer::cuda
