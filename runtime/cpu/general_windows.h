// Convolution and pooling on the general kernels.
#pragma once

#include "cpu/step.h"

namespace infer::cpu {

Step general_convolution(const Convolution& work, const GeneralKernels& kernels);
Step general_pooling(const Pooling& work, const GeneralKernels& kernels);

}  // namespace infer::cpu
