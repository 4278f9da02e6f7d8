// The half of a resize that runs along a row.
#include "engine/cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {

[[INFER_FLATTEN]] void resample(const RowTaps& taps, int64_t channels, const float* input,
                                float* output) {
  const int64_t count = taps.count;
  const int64_t* indices = taps.indices;
  const float* weights = taps.weights;
  for (int64_t left = taps.outputs; left > 0; --left, output += channels) {
    if (channels == 1) {
      float sum = weights[0] * input[indices[0]];
      for (int64_t t = 1; t < count; ++t) sum += weights[t] * input[indices[t]];
      *output = sum;
    } else {
      for_each_vector(channels, [&](auto at) {
        const auto pixel = [&](int64_t t) { return at.load(input + indices[t] * channels); };
        Vector sum = multiply(broadcast(weights[0]), pixel(0));
        for (int64_t t = 1; t < count; ++t) {
          sum = fused(broadcast(weights[t]), pixel(t), sum);
        }
        at.store(output, sum);
      });
    }
    indices += count;
    weights += count;
  }
}

}  // namespace infer::cpu::INFER_ISA
