// Convolutions that the product kernel computes for whole rows of the output.
#pragma once

#include "engine/cpu/tuned.h"

namespace infer::cpu {

/// A pointwise convolution, or a first layer: a window over the few channels of a picture.
///
/// In a first layer, a tap has too few channels to be worth a pointer of its own. So prepare()
/// copies the input rows with their padding. The windows of a row are then evenly spaced, and each
/// row of taps is one contiguous run. For a method that rounds, prepare() also stages each output's
/// window.
class RowConvolution {
 public:
  static bool takes(const Task& task);

  /// See Layer for `output`.
  RowConvolution(const Task& task, const Lowering& lowering, std::optional<Element> output = {});

  [[nodiscard]] const Layer& layer() const { return layer_; }

  /// The scratch memory that prepare() needs for this many rows of the output.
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
