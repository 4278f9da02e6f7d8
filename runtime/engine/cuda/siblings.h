// Merging 1x1 convolutions that read the same tensor, as the branches of an Inception block do.
#pragma once

#include "engine/backend/schedule.h"
#include "engine/cuda/weights.h"

namespace infer::cuda {

/// Merges each set of siblings into one convolution, whose readers each take a slice of its
/// channels. Only small layers merge, for which a launch costs more than the work and slices cost
/// nothing. The lifetimes of the schedule's blocks are not updated.
void merge_siblings(Schedule& schedule, Weights& weights);

}  // namespace infer::cuda
