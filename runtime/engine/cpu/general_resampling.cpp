// A resize goes along the rows first. An enlargement then spends its time between them, where
// vectors are full however few the channels.
#include <utility>

#include "engine/cpu/general.h"

namespace infer::cpu {
namespace {

/// The last few input rows that a worker has resampled.
class ResampledRows {
 public:
  static constexpr int64_t slots = 4;  ///< As many as a cubic filter has taps.

  ResampledRows(const GeneralKernels& kernels, const Resampling& work, const float* input,
                float* scratch)
      : kernels_(kernels), work_(work), input_(input), scratch_(scratch) {}

  /// `row` counts through all the outer arrays. The result is valid until the next call.
  const float* operator[](int64_t row) {
    const Resampling::Taps& x = work_.x;
    float* slot = scratch_ + row % slots * x.output * work_.inner;
    if (std::exchange(held_[row % slots], row) != row) {
      kernels_.resample({x.output, x.count, x.indices.data(), x.weights.data()}, work_.inner,
                        input_ + row * x.input * work_.inner, slot);
    }
    return slot;
  }

 private:
  const GeneralKernels& kernels_;
  const Resampling& work_;
  const float* input_;
  float* scratch_;
  int64_t held_[slots] = {-1, -1, -1, -1};
};

}  // namespace

Step general_step(const Resampling& work, const Lowering& lowering) {
  const int64_t width = work.x.output * work.inner;
  const auto body = [=](const GeneralKernels& kernels, const Frame& frame, Range rows, int worker) {
    const Resampling::Taps& y = work.y;
    ResampledRows inputs(kernels, work, frame.in(), frame.scratch<float>(worker));
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      float* output = frame.out() + row * width;
      for (int64_t t = 0; t < y.count; ++t) {
        const int64_t tap = row % y.output * y.count + t;
        const float* input = inputs[row / y.output * y.input + y.indices[tap]];
        if (t == 0) {
          kernels.combine(Operation::multiply, 1, width, {input, {0, 1}}, {&y.weights[tap], {}},
                          output);
        } else {
          kernels.accumulate(width, input, {&y.weights[tap], 0}, output);
        }
      }
    }
  };
  return in_parts(lowering, work.outer * work.y.output, width, body,
                  ResampledRows::slots * width * float_bytes);
}

}  // namespace infer::cpu
