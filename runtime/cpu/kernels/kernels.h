// The line between the engine and the code that is compiled once per instruction set. Only plain
// data and raw pointers cross it. A kernel computes a part of one step, and knows no graph, thread
// or allocator. None reads or writes outside its tensors.
#pragma once

#include "cpu/kernels/upcoming.h"
#include "cpu/kernels/winograd_forms.h"
#include "ops/geometry.h"

namespace infer::cpu {

/// `filter` is a row of panels. A panel serves a fixed number of output channels: first their
/// biases, then their weights for each tap and input channel in turn. See packing.h.
struct ConvolutionData {
  const float* input = nullptr;
  const float* filter = nullptr;
  const float* residual = nullptr;  ///< May be null.
  float* output = nullptr;
  const float* zeros = nullptr;  ///< As long as a pixel, and as one group's row of the window.
  Upcoming* upcoming = nullptr;  ///< May be null.
};

template <typename T>
struct Strided {
  T* data = nullptr;
  int64_t stride = 1;
};

template <typename T>
struct Matrix {
  T* data = nullptr;
  MatrixStrides strides;
};

/// `activation(input * panels + residual)` for evenly spaced pixels. A stride is the distance from
/// one pixel to the next.
struct Product {
  int64_t pixels = 0;
  int64_t channels = 0;  ///< Of the output.
  Strided<const float> input;
  int64_t run_length = 0;  ///< A pixel's inputs are `runs` runs of adjacent floats.
  int64_t runs = 1;
  int64_t run_pitch = 0;
  const float* panels = nullptr;
  Strided<const float> residual{};  ///< May be null.
  Strided<float> output;
  Activation activation{};
  Upcoming* upcoming = nullptr;  ///< May be null.
};

/// The most tiles that one call of the dense kernel takes.
inline constexpr int64_t max_block_tiles = 48;

/// Hand-tiled loops on Eigen's packet math.
struct TunedKernels {
  int64_t lanes;          ///< Floats in a vector, and channels in a depthwise panel.
  int64_t tile_pixels;    ///< The most pixels in a dense tile.
  int64_t tile_channels;  ///< Channels in a dense panel.

  void (*product)(const Product& work);
  /// `panels` counts through all groups. `sources` has room for a pointer for each tap of each
  /// pixel, with the pixels rounded up to whole tiles.
  void (*dense)(const Convolution& work, const ConvolutionData& data, Range pixels, Range panels,
                const float** sources);
  /// `rows` counts output rows through the whole batch.
  void (*depthwise)(const Convolution& work, const ConvolutionData& data, Range rows);
  void (*pool)(const Pooling& work, const float* input, float* output, Range rows);
  /// Multiplies each of some adjacent pixels by `factors`, one for each channel.
  void (*scale)(int64_t pixels, int64_t channels, const float* input, const float* factors,
                float* output);
  /// Row `i` of `from` becomes column `i` of `to`. The strides are between rows.
  void (*transpose)(int64_t rows, int64_t columns, Strided<const float> from, Strided<float> to);

  // Winograd's three transforms. The stride of `points` is from one point of a tile to the next.
  // `tiles` counts through the whole batch, and channels come in whole vectors.

  /// `taps` has `count` floats for each tap in turn, and each point gets as many.
  void (*winograd_weights)(Tiling tiling, int64_t count, const float* taps, Strided<float> points);
  /// Each point gets a row of input channels for each tile.
  void (*winograd_inputs)(const Convolution& work, Tiling tiling, const float* input, Range tiles,
                          Strided<float> points);
  /// Each point has a row of output channels for each tile. `data.filter` is the bias alone.
  void (*winograd_outputs)(const Convolution& work, Tiling tiling, const ConvolutionData& data,
                           Range tiles, Strided<const float> points);
};

/// NaN wins a maximum and a minimum.
enum class Fold { sum, sum_of_squares, maximum, minimum };

struct NormalizationData {
  const float* input = nullptr;
  const float* scale = nullptr;
  const float* bias = nullptr;  ///< May be null.
  float* output = nullptr;
};

/// Each of `outputs` pixels is the weighted sum of the input pixels at its `count` indices.
struct RowTaps {
  int64_t outputs = 0;
  int64_t count = 1;
  const int64_t* indices = nullptr;
  const float* weights = nullptr;
};

/// Eigen's expressions and packets over strided memory, from which any work can be put together.
struct GeneralKernels {
  /// c += alpha * a * b. One stride each of a and b is 1, and the rows of c are dense.
  void (*multiply_add)(int64_t rows, int64_t columns, int64_t depth, float alpha,
                       Matrix<const float> a, Matrix<const float> b, Matrix<float> c);
  void (*copy)(int64_t rows, int64_t columns, Matrix<const float> from, Matrix<float> to);
  /// The column strides of `a` and `b` are 0 or 1. `output` is dense, and may be either of them.
  void (*combine)(Operation operation, int64_t rows, int64_t columns, Matrix<const float> a,
                  Matrix<const float> b, float* output);
  /// sums += a * b.
  void (*accumulate)(int64_t count, const float* a, Strided<const float> b, float* sums);
  float (*reduce)(Fold kind, int64_t count, const float* values);
  /// `output` may be `input`.
  void (*activate)(const Activation& activation, int64_t count, const float* input, float* output);
  /// For `lines` that start at neighbouring floats. The stride is along a line, in both arrays.
  void (*softmax)(int64_t length, int64_t lines, Strided<const float> input, float* output,
                  bool logarithm);
  /// Some groups of one of the `outer` arrays. `scratch` holds two doubles for each channel.
  void (*normalize)(const Normalization& work, Range groups, const NormalizationData& data,
                    double* scratch);
  /// `squares` is scratch memory of three floats for each channel.
  void (*local_response)(const LocalResponse& work, const float* input, float* output,
                         float* squares);
  void (*resample)(const RowTaps& taps, int64_t channels, const float* input, float* output);
  void (*widen)(int64_t count, const std::uint8_t* bytes, float* output);
};

struct KernelSet {
  const char* name;
  TunedKernels tuned;
  const GeneralKernels& general;
};

namespace baseline {
extern const KernelSet kernel_set;
}
namespace avx2 {
extern const KernelSet kernel_set;
extern const GeneralKernels general_kernels;
}  // namespace avx2
namespace avx512 {
extern const KernelSet kernel_set;
}
namespace neon {
extern const KernelSet kernel_set;
}

}  // namespace infer::cpu
