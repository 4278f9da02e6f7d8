// Convolutions that the product kernel computes for whole rows of the output.
#pragma once

#include "cpu/tuned.h"

namespace infer::cpu {

/// A pointwise convolution, or a window over the few channels of a picture. There a tap is too
/// short a sum to be worth a pointer, so the rows are first copied with their padding. Then all
/// outputs are evenly spaced, and each row of taps is one run.
class RowConvolution {
 public:
  static bool takes(const Task& task);

  RowConvolution(const Task& task, const Lowering& lowering);

  [[nodiscard]] const Convolution& work() const { return work_; }
  [[nodiscard]] const FilterFormat& format() const { return filter_->format(); }

  /// The floats of scratch memory that prepare() needs for this many rows of the output.
  [[nodiscard]] int64_t scratch_size(int64_t rows) const;

  /// Returns the input of these output `rows` of one image, for compute().
  const float* prepare(const float* input, int64_t image, Range rows, float* scratch) const;

  /// Writes some `panels` of channels for each pixel of the prepared rows.
  void compute(const float* prepared, int64_t rows, Range panels, Strided<float> output) const;

 private:
  [[nodiscard]] int64_t padded_row_size() const;

  const TunedKernels& kernels_;
  Convolution work_;
  SharedFilter filter_;
};

}  // namespace infer::cpu
