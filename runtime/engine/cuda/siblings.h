// Merging 1x1 convolutions that read the same tensor, as the branches of an Inception block do.
#pragma once

#include "engine/backend/schedule.h"
#include "engine/cuda/weights.h"

namespace infer::cuda {

/// Makes one convolution of such siblings, whose readers each take a slice of its channels. Only
/// small layers merge: there a launch costs more than its work, and nothing is lost by slices. The
/// lifetimes of the schedule's blocks are not kept up.
void merge_siblings(Schedule& schedule, Weights& weights);

}  // namespace infer::cuda
