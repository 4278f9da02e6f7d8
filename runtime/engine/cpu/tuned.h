// The steps on the tuned kernels, a file for each kind. Each function takes the tasks that suit it
// and returns nothing for the rest.
#pragma once

#include "engine/cpu/layer.h"
#include "engine/cpu/methods.h"

namespace infer::cpu {

std::optional<Step> bands_step(Chain chain, const Lowering& lowering);
std::optional<Step> attention_step(Chain chain, const Lowering& lowering);
std::optional<Step> residual_step(Chain chain, const Lowering& lowering);
std::optional<Step> gated_step(Chain chain, const Lowering& lowering);
std::optional<Step> scaled_step(Chain chain, const Lowering& lowering);
std::optional<Step> winograd_step(const Task& task, const Lowering& lowering);
std::optional<Step> depthwise_step(const Task& task, const Lowering& lowering);
std::optional<Step> volume_depthwise_step(const Task& task, const Lowering& lowering);
std::optional<Step> first_layer_step(const Task& task, const Lowering& lowering);
std::optional<Step> pointwise_step(const Task& task, const Lowering& lowering);
std::optional<Step> window_step(const Task& task, const Lowering& lowering);
std::optional<Step> batched_step(const Task& task, const Lowering& lowering);
std::optional<Step> pooling_step(const Task& task, const Lowering& lowering);
std::optional<Step> recurrence_step(const Task& task, const Lowering& lowering);

/// The step for a dynamically quantised layer. It adds the step's input number `residual`, if that
/// input is present.
Step dynamic_step(const Task& task, std::size_t residual, std::size_t tasks,
                  const Lowering& lowering);

}  // namespace infer::cpu
