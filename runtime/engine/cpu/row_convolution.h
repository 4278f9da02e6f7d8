// Convolutions that the product kernel computes for whole rows of the output.
#pragma once

#include "engine/cpu/tuned.h"

namespace infer::cpu {

/// A pointwise convolution, or a window over the few channels of a picture. There a tap is too
/// short a sum to be worth a pointer, so the rows are first copied with their padding. Then all
/// outputs are evenly spaced, and each row of taps is one run. A method that rounds then stages
/// each output's window.
class RowConvolution {
 public:
  static bool takes(const Task& task);

  /// See Layer for `output`.
  RowConvolution(const Task& task, const Lowering& lowering, std::optional<Element> output = {});

  [[nodiscard]] const Layer& layer() const { return layer_; }

  /// What prepare() needs for this many rows of the output.
  [[nodiscard]] int64_t scratch_bytes(int64_t rows) const;

  /// Returns the input of these output `rows` of one image, for compute().
  Source prepare(const void* map, int64_t image, Range rows, std::byte* scratch) const;

  /// Computes some `panels` of channels for each pixel of the prepared rows.
  void compute(Source prepared, int64_t rows, Range panels, const Epilogue& epilogue) const;

 private:
  [[nodiscard]] Element padded_element() const;
  [[nodiscard]] int64_t padded_row_bytes() const;
  [[nodiscard]] int64_t padded_bytes(int64_t rows) const;
  Source pad(Source input, Range rows, std::byte* scratch) const;

  const TunedKernels& kernels_;
  Layer layer_;
};

}  // namespace infer::cpu
