// The half of a resize that runs along a row.
#include "cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {

[[gnu::flatten]] void resample(const RowTaps& shared, int64_t channels, const float* input,
                               float* output) {
  RowTaps taps = shared;
  for (; taps.outputs > 0; --taps.outputs, output += channels) {
    if (channels == 1) {
      float sum = taps.weights[0] * input[taps.indices[0]];
      for (int64_t t = 1; t < taps.count; ++t) sum += taps.weights[t] * input[taps.indices[t]];
      *output = sum;
    } else {
      for_each_vector(channels, [&](auto at) {
        const auto pixel = [&](int64_t t) { return at.load(input + taps.indices[t] * channels); };
        Vector sum = multiply(broadcast(taps.weights[0]), pixel(0));
        for (int64_t t = 1; t < taps.count; ++t) {
          sum = fused(broadcast(taps.weights[t]), pixel(t), sum);
        }
        at.store(output, sum);
      });
    }
    taps.indices += taps.count;
    taps.weights += taps.count;
  }
}

}  // namespace infer::cpu::INFER_ISA
