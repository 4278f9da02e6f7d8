// From a form of work and its addresses to launches of our own kernels. Each kernel gets its widest
// form that the sizes and addresses allow.
#pragma once

#include <span>

#include "cuda/convolution.h"
#include "cuda/device.h"
#include "cuda/element.h"
#include "ops/work.h"

namespace infer::cuda {

/// The filter has a row of channels for each tap. Inputs above `input_ceiling` are read as it.
Enqueue depthwise(Elements elements, const Convolution& work, const ConvolutionData& data,
                  float input_ceiling);

Enqueue pool(Elements elements, const Pooling& work, void* input, void* output);

/// `activation(input + bias_scale * bias + residual)` on a dense matrix.
struct EpilogueWork {
  int64_t count = 0;
  void* input = nullptr;
  void* output = nullptr;
  Activation activation{};
  void* residual = nullptr;
  void* bias = nullptr;
  int64_t columns = 1;
  MatrixStrides bias_strides{0, 1};
  float bias_scale = 1;
};

Enqueue epilogue(Elements elements, const EpilogueWork& work);

/// Adds the bias and the residual to a convolution's sums where they lie, and activates them.
Enqueue convolution_tail(Elements elements, const Convolution& work, const ConvolutionData& data);

/// Raises the alarm unless all of `count` halves are finite.
Enqueue watch_halves(int* alarm, int64_t count, void* halves);

Enqueue combine(Elements elements, const Arithmetic& work, void* a, void* b, void* output);
Enqueue softmax(Elements elements, const Softmax& work, void* input, void* output);
Enqueue reduction(Elements elements, const Reduction& work, void* input, void* output);
Enqueue normalization(Elements elements, const Normalization& work, void* input, void* scale,
                      void* bias, void* output);
Enqueue local_response(Elements elements, const LocalResponse& work, void* input, void* output);

/// What resampling() must find on the GPU for an axis, in floats whatever the precision.
Tensor table_of(const Resampling::Taps& taps);
Enqueue resampling(Elements elements, const Resampling& work, void* y_table, void* x_table,
                   void* input, void* output);

/// The copies may not overlap, since they run at once.
Enqueue copy(Elements elements, std::span<const Rearrangement::Copy> copies,
             std::span<void* const> inputs, std::span<void* const> outputs);

Enqueue to_floats(int64_t count, void* halves, void* floats);

Enqueue in_sequence(std::vector<Enqueue> parts);

}  // namespace infer::cuda
