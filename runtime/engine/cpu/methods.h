// How a layer is computed. Every method that could do it is listed, and a model of their costs
// chooses. Neither the batch nor the threads have a say: an image always gets the same answer, from
// the same packed weights.
#pragma once

#include "engine/cpu/step.h"

namespace infer::cpu {

/// Whether the task is a depthwise convolution, or one whose groups are so narrow that several of
/// them share a vector, as in ResNeXt.
bool suits_depthwise_kernel(const Task& task, int64_t lanes);

// The next two functions need a task that has layer_work().

/// The cheapest method that sums directly. It is for the depthwise kernel if that kernel takes the
/// layer, and for the dense kernels otherwise. With `joins_rows`, each row of the window is one
/// contiguous run of inputs.
Method direct_method(const Task& task, const Lowering& lowering, bool joins_rows = false);

/// The cheapest of the direct methods and Winograd's.
Method cheapest_method(const Task& task, const Lowering& lowering);

/// The cheapest arithmetic for a product whose second matrix is packed anew in each run.
const ProductKernels& cheapest_products(const MatrixProduct& work, const Lowering& lowering);

int64_t tiles_in_image(const Convolution& work, Tiling tiling);

}  // namespace infer::cpu
