#include "engine/cpu/tuned.h"

namespace infer::cpu {
namespace {

std::optional<Step> lower_tuned(Chain chain, const Lowering& lowering) {
  for (const auto fuse : {bands_step, attention_step, residual_step, gated_step, scaled_step}) {
    if (auto step = fuse(chain, lowering)) return step;
  }
  for (const auto single :
       {winograd_step, depthwise_step, volume_depthwise_step, first_layer_step, pointwise_step,
        window_step, batched_step, pooling_step, recurrence_step}) {
    if (auto step = single(chain[0], lowering)) return step;
  }
  return std::nullopt;
}

}  // namespace

Step lower(Chain chain, const Lowering& lowering) {
  auto tuned = lowering.is_tuned ? lower_tuned(chain, lowering) : std::nullopt;
  return tuned ? std::move(*tuned) : lower_general(chain[0], lowering);
}

}  // namespace infer::cpu
