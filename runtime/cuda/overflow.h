// Where a run in fp16 has to look for an overflow.
//
// An overflow stores an infinity, the next convolution makes NaNs of it, and a ReLU inside cuDNN or
// cuBLAS may turn those into zeros: the scores would be finite and wrong. So no infinity may be
// stored unseen. Our own kernels raise the alarm as they store. What a library stores is read once
// more, unless it cannot overflow or the overflow must show elsewhere.
#pragma once

#include <span>
#include <vector>

#include "cuda/entrance.h"

namespace infer::cuda {

/// For each task, whether its output must be watched: by a copy as it goes, and otherwise by
/// reading it once more.
std::vector<bool> outputs_to_watch(const Schedule& schedule, std::span<const Entrance> entrances);

}  // namespace infer::cuda
