#include "cpu/tuned.h"

namespace infer::cpu {

bool can_pack(const Task& task) {
  return task.constant(weights_input) != nullptr &&
         (!task.has(bias_input) || task.constant(bias_input) != nullptr);
}

const Convolution* packable_convolution(const Task& task) {
  return can_pack(task) ? std::get_if<Convolution>(&task.work) : nullptr;
}

FilterFormat filter_format(const Convolution& work, const TunedKernels& kernels) {
  const int64_t taps = work.y.kernel * work.x.kernel;
  const bool depthwise = is_depthwise(work);
  return {.groups = depthwise ? 1 : work.groups,
          .outputs = depthwise ? work.groups : work.group_outputs,
          .inputs = work.group_inputs,
          .taps = taps,
          .output_stride = work.group_inputs * taps,
          .input_stride = taps,
          .panel_width = depthwise ? kernels.lanes : kernels.tile_channels};
}

SharedFilter pack(const Task& task, const FilterFormat& format, const Lowering& lowering) {
  return lowering.filters.pack(*task.constant(weights_input), task.constant(bias_input), format);
}

std::optional<Step> lower_tuned(Chain chain, const Lowering& lowering) {
  for (const auto fuse : {bands_step, gated_step, scaled_step}) {
    if (auto step = fuse(chain, lowering)) return step;
  }
  for (const auto lower :
       {winograd_step, depthwise_step, first_layer_step, dense_step, batched_step, pooling_step}) {
    if (auto step = lower(chain[0], lowering)) return step;
  }
  return std::nullopt;
}

}  // namespace infer::cpu
