// The few kinds of work to which all operators are lowered. A back end implements these, and needs
// to know nothing of ONNX. Operands are float32, or quantised where Fusions::integers allows.
#pragma once

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "engine/ops/geometry.h"
#include "engine/ops/roi_align.h"
#include "engine/ops/sampling.h"
#include "engine/ops/strided_loop.h"

namespace infer {

/// Work with no kernel, such as integer arithmetic. Only the operator's Evaluation can run it.
struct Plain {};

/// The output is the first input under another shape, of any element type. It costs nothing.
struct View {};

/// Whether output channel `c` reads only input channel `c`.
inline bool is_depthwise(const Convolution& work) {
  return work.group_inputs == 1 && work.group_outputs == 1;
}

/// Whether output `i` reads only input `i`.
inline bool is_identity(const Axis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.output == axis.input;
}

/// Whether this is a dense 1x1 convolution with stride 1 and no padding: a matrix product.
inline bool is_pointwise(const Convolution& work) {
  return work.groups == 1 && !is_depthwise(work) && is_identity(work.y) && is_identity(work.x);
}

/// `activation(alpha * a * b + beta * bias)` for each of a batch of matrices.
struct MatrixProduct {
  StridedLoop<3> batch;  ///< Offsets into a, b and the output.
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  MatrixStrides a{};
  MatrixStrides b{};
  MatrixStrides bias{};
  float alpha = 1;
  float beta = 1;
  Activation activation{};
  int64_t dynamic_rows = 0;  ///< `Node::dynamic_run`, in rows of `a`.
};

/// An activation on its own.
struct Mapping {
  Activation activation;
  int64_t count = 0;
};

/// `activation(a op b)`, with broadcasting.
struct Arithmetic {
  Operation operation = Operation::add;
  StridedLoop<3> loop;  ///< Offsets into a, b and the output.
  Activation activation{};
};

/// Normalises the middle axis of an `outer` x `length` x `inner` array.
struct Softmax {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
  bool logarithm = false;
};

struct Reduction {
  enum class Kind { sum, mean, maximum, minimum, euclidean_norm };

  Kind kind = Kind::sum;

  /// Offsets into the input and the output. Reduced axes have output stride 0.
  StridedLoop<2> loop;

  int64_t outputs = 1;
  int64_t terms = 1;  ///< The elements that each output combines.
};

/// Moves elements without changing them: transposes, slices, concatenations, padding.
struct Rearrangement {
  struct Copy {
    StridedLoop<2> loop;  ///< Offsets into the input and the output.
    std::size_t input = 0;
    std::size_t output = 0;
  };

  std::vector<Copy> copies;
  std::optional<Tensor> fill{};  ///< If set, one element that fills the output before the copies.
  int64_t fill_count = 0;
};

/// Resizes the two middle axes of an `outer` x `y.input` x `x.input` x `inner` array.
struct Resampling {
  /// Output `o` is the sum over `t < count` of `weights[o * count + t]` times the input at
  /// `indices[o * count + t]`. Every index is in range. With one tap, every weight is 1.
  struct Taps {
    int64_t input = 1;
    int64_t output = 1;
    int64_t count = 1;
    std::vector<int64_t> indices{0};
    std::vector<float> weights{1};
  };

  int64_t outer = 1;
  Taps y{};
  Taps x{};
  int64_t inner = 1;
};

/// Turns `count` bytes into floats of the same value.
struct Widening {
  int64_t count = 0;
};

/// Quantises or dequantises `count` elements, as the operands' types say.
struct Conversion {
  int64_t count = 0;
};

/// Maps each of `count` bytes through the table of 256 bytes in input 1.
struct Lookup {
  int64_t count = 0;
};

/// One direction of a recurrent layer, given the product of its inputs.
///
/// Input 0 is that product, `steps` x `batch` x width(). The weights and bias are those for the
/// state, with a row for each column. The outputs are every step's states, the last states, the
/// last cells, and scratch memory.
struct Recurrence {
  enum class Cell { simple = 1, gru = 3, lstm = 4 };  ///< By the number of gates.

  static constexpr std::size_t lengths_input = 3;
  static constexpr std::size_t first_state_input = 4;
  static constexpr std::size_t first_cell_input = 5;
  static constexpr std::size_t peepholes_input = 6;

  Cell cell = Cell::simple;
  int64_t steps = 1;
  int64_t batch = 1;
  int64_t size = 1;  ///< Of one state.
  bool is_reversed = false;
  bool resets_after_product = false;  ///< ONNX's `linear_before_reset`.
  float clip = 0;                     ///< The bound on what a gate is made from, or 0 for none.
  std::array<Activation, 3> activations{};

  [[nodiscard]] int64_t width() const { return static_cast<int64_t>(cell) * size; }
};

/// Windows, LocalResponse and the sampling of maps appear only for channels-last nodes.
using Work = std::variant<Plain, View, Convolution, Pooling, MatrixProduct, Mapping, Arithmetic,
                          Softmax, Reduction, Normalization, LocalResponse, Resampling, Widening,
                          Conversion, Lookup, Rearrangement, VolumeConvolution, DeformedConvolution,
                          GridSampling, RegionPooling, Recurrence>;

/// `work` as a convolution, if it is one or is a fully connected layer. Such a layer becomes a 1x1
/// convolution with a pixel for each row. `biases` is the length of the bias, or 0 without a bias.
inline std::optional<Convolution> as_convolution(const Work& work, int64_t biases) {
  if (const auto* convolution = std::get_if<Convolution>(&work)) return *convolution;
  const auto* product = std::get_if<MatrixProduct>(&work);
  if (product == nullptr || product->batch.count() != 1 || product->depth == 0 ||
      product->a.column != 1 || product->alpha != 1 ||
      (biases > 0 &&
       (product->beta != 1 || product->bias.row != 0 || biases != product->columns))) {
    return std::nullopt;
  }
  return Convolution{.y = {},
                     .x = {.input = product->rows, .output = product->rows},
                     .group_inputs = product->depth,
                     .group_outputs = product->columns,
                     .input_pitch = product->a.row,
                     .output_pitch = product->columns,
                     .activation = product->activation,
                     .dynamic_rows = product->dynamic_rows};
}

}  // namespace infer
