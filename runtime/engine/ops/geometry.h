// The kinds of work, and parts of them, that are passed to kernels unchanged. Plain data only.
#pragma once

#include "base/arithmetic.h"
#include "engine/graph/activation.h"
#include "engine/graph/quantization.h"

namespace infer {

/// A window sliding along one spatial axis. Tap `t` of output `o` reads the input at
/// `o * stride - pad_before + t * dilation`.
struct Axis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
};

/// A two-dimensional convolution on channels-last tensors. One-dimensional data has a `y` of length
/// 1.
///
/// A pitch is the distance between neighbouring pixels, in elements. It is the number of channels,
/// or more if the tensor is stored inside a concatenation.
struct Convolution {
  int64_t batch = 1;
  Axis y;
  Axis x;
  int64_t groups = 1;
  int64_t group_inputs = 1;   ///< Input channels in each group.
  int64_t group_outputs = 1;  ///< Output channels in each group.
  int64_t input_pitch = 1;
  int64_t output_pitch = 1;
  int64_t residual_pitch = 1;
  Activation activation;
  bool rounds_sums = false;  ///< To `sum_quantization`, ahead of the residual and the activation.
  Quantization sum_quantization{};
  Quantization norm_quantization{};  ///< See `norm_input`.
  int64_t dynamic_rows = 0;          ///< `Node::dynamic_run`, in pixels.
  int64_t planes = 1;  ///< Of the `batch`, so many images in a row are parts of one sample.
};

/// A convolution in three dimensions whose window cannot be folded into two. `plane` has the
/// height, the width and the channels, and its `batch` counts the output's planes through all
/// volumes.
struct VolumeConvolution {
  Axis z;
  Convolution plane;
};

/// A pixel's position along one axis, and its weight in an interpolation.
struct Tap {
  int64_t index = 0;
  float weight = 0;
};

struct Pooling {
  enum class Kind {
    max,
    average,         ///< Over the taps inside the input.
    padded_average,  ///< Over the taps inside the input and its padding.
  };

  Kind kind = Kind::max;
  int64_t batch = 1;
  Axis y;
  Axis x;
  int64_t channels = 1;
  int64_t input_pitch = 1;
  int64_t output_pitch = 1;
};

enum class Operation {
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  power,
  prelu,  ///< a < 0 ? a * b : a
};

/// Views the input as an `outer` x `length` x `groups` x `width` array, and gives mean 0 and
/// variance 1 to each group at each outer index. Then multiplies by input 1 and adds the optional
/// input 2, which both hold `groups` x `width` numbers. Channels-last layer, instance and group
/// normalisations all have this form.
struct Normalization {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t groups = 1;
  int64_t width = 1;
  float epsilon = 0;
};

/// Local response normalisation of channels-last pixels: `x / (bias + scale * s)^power`, where `s`
/// sums the squares from `before` channels below `x` to `after` channels above it.
struct LocalResponse {
  int64_t pixels = 1;
  int64_t channels = 1;
  int64_t before = 0;
  int64_t after = 0;
  float bias = 1;
  float scale = 1;
  float power = 1;
};

/// Element (i, j) of a matrix is at `i * row + j * column`.
struct MatrixStrides {
  int64_t row = 0;
  int64_t column = 0;
};

}  // namespace infer
