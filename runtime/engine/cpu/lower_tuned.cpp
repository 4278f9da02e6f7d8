#include "engine/cpu/tuned.h"

namespace infer::cpu {

std::optional<Step> lower_tuned(Chain chain, const Lowering& lowering) {
  for (const auto fuse : {bands_step, attention_step, residual_step, gated_step, scaled_step}) {
    if (auto step = fuse(chain, lowering)) return step;
  }
  for (const auto lower : {winograd_step, depthwise_step, first_layer_step, pointwise_step,
                           window_step, batched_step, pooling_step}) {
    if (auto step = lower(chain[0], lowering)) return step;
  }
  return std::nullopt;
}

}  // namespace infer::cpu
