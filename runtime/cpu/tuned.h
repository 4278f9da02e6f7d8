// The steps on the tuned kernels, a file for each kind. Each function takes the tasks that suit it
// and returns nothing for the rest.
#pragma once

#include <memory>

#include "cpu/step.h"

namespace infer::cpu {

std::optional<Step> bands_step(Chain chain, const Lowering& lowering);
std::optional<Step> gated_step(Chain chain, const Lowering& lowering);
std::optional<Step> scaled_step(Chain chain, const Lowering& lowering);
std::optional<Step> winograd_step(const Task& task, const Lowering& lowering);
std::optional<Step> depthwise_step(const Task& task, const Lowering& lowering);
std::optional<Step> first_layer_step(const Task& task, const Lowering& lowering);
std::optional<Step> dense_step(const Task& task, const Lowering& lowering);
std::optional<Step> batched_step(const Task& task, const Lowering& lowering);
std::optional<Step> pooling_step(const Task& task, const Lowering& lowering);

/// Whether the weights, and the bias if there is one, are constants.
bool can_pack(const Task& task);

/// The task's work if that is a convolution that can be packed, or null.
const Convolution* packable_convolution(const Task& task);

/// For the depthwise kernel if that takes the convolution, and for the dense ones otherwise.
FilterFormat filter_format(const Convolution& work, const TunedKernels& kernels);

using SharedFilter = std::shared_ptr<const PackedFilter>;
SharedFilter pack(const Task& task, const FilterFormat& format, const Lowering& lowering);

/// A pointer that may be null, moved on by `offset` if it is not.
inline const float* offset_if_any(const float* data, int64_t offset) {
  return data != nullptr ? data + offset : nullptr;
}

}  // namespace infer::cpu
