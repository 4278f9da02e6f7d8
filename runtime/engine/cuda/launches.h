// Turns each kind of work, with its addresses, into launches of our own kernels. Each kernel uses
// the widest packs that the sizes and addresses allow.
#pragma once

#include <map>
#include <span>

#include "engine/cuda/arena.h"
#include "engine/cuda/convolution.h"
#include "engine/cuda/element.h"
#include "engine/ops/work.h"

namespace infer::cuda {

/// The filter has a row of channels for each tap. Inputs are clamped to at most `input_ceiling`.
/// Returns the kernel's variants, keyed by the number of pixels that each thread computes.
std::map<int, Launches> depthwise(Elements elements, const Convolution& work,
                                  const ConvolutionData& data, float input_ceiling);

Launches pool(Elements elements, const Pooling& work, void* input, void* output);

/// `activation(input + bias_scale * bias + residual)` on a matrix with a row for each pixel.
struct EpilogueWork {
  Pixels pixels;  ///< Of the input and the output.
  void* input = nullptr;
  void* output = nullptr;
  Activation activation{};
  void* bias = nullptr;
  MatrixStrides bias_strides{0, 1};
  float bias_scale = 1;
  void* residual = nullptr;
  int64_t residual_pitch = 0;
};

/// Empty if there is nothing to do.
Launches epilogue(Elements elements, const EpilogueWork& work);

/// Adds the bias and the residual to a convolution's sums in place, and applies the activation.
Launches convolution_tail(Elements elements, const Convolution& work, const ConvolutionData& data);

/// Raises the alarm for a NaN, or for a value past `largest_watched`.
Launches watch(Elements elements, Pixels pixels, void* array);

Launches combine(Elements elements, const Arithmetic& work, void* a, void* b, void* output);
Launches softmax(Elements elements, const Softmax& work, void* input, void* output);
Launches reduction(Elements elements, const Reduction& work, void* input, void* output);
Launches normalization(Elements elements, const Normalization& work, void* input, void* scale,
                       void* bias, void* output);
Launches local_response(Elements elements, const LocalResponse& work, void* input, void* output);

/// The table of taps that resampling() needs on the GPU for one axis. It is float in any precision.
Tensor table_of(const Resampling::Taps& taps);
Launches resampling(Elements elements, const Resampling& work, void* y_table, void* x_table,
                    void* input, void* output);

/// The copies may not overlap, since they run at once.
Launches copy(Elements elements, std::span<const Rearrangement::Copy> copies,
              std::span<void* const> inputs, std::span<void* const> outputs);

/// Writes floats at `offset` in Queue::outputs. Given an `alarm_offset`, it moves the alarm there.
Launches outlet(Elements elements, int64_t count, void* input, std::size_t offset,
                std::optional<std::size_t> alarm_offset);

}  // namespace infer::cuda
