// The line between the engine and the code that is compiled once per instruction set. Only plain
// data and raw pointers cross it. A kernel computes a part of one step, and knows no graph, thread
// or allocator. None reads or writes outside its tensors.
#pragma once

#include <span>

#include "base/os/processor.h"
#include "engine/cpu/kernels/pixels.h"
#include "engine/cpu/kernels/upcoming.h"
#include "engine/cpu/kernels/winograd_forms.h"
#include "engine/ops/geometry.h"

namespace infer::cpu {

/// Weights that were moved out of a panel, because they would make a saturating product
/// (`vpmaddubsw`) saturate. There is one list for each vector of a panel's width. A spilled weight
/// is zero in the panel. It lies instead in an extra vector of `weights`, which the tile multiplies
/// by the same input word, so the sum stays exact.
struct Spills {
  const std::int32_t* rows = nullptr;  ///< Each extra vector's row, ascending, then INT32_MAX.
  const float* weights = nullptr;
};

/// Packed weights: panels that follow one another in memory.
///
/// A panel holds all the weights of `tile_channels` neighbouring outputs, or of one vector of
/// outputs for the depthwise kernel. It is a matrix of 32-bit words, stored row by row, with a
/// column for each output. The first header_rows() rows are the header. Then comes a row for each
/// word of inputs of the first tap, the same for the second tap, and so on. A word holds the
/// weights for one float, two int16 or four bytes of input. So a tile reads its panel once, from
/// front to back, and loads each row as whole vectors.
struct Panels {
  const std::byte* data = nullptr;
  const Spills* spills = nullptr;  ///< For each column of each panel, if the product saturates.
};

/// The rows in a panel's header. The last row has the biases. For int16 and bytes, the row before
/// it has the floats by which the integer sums are multiplied. For bytes, the first row has the
/// integers from which the sums start, which cancel the input's zero point.
[[gnu::always_inline]] constexpr int64_t header_rows(Element element) {
  return element == Element::byte ? 3 : element == Element::int16 ? 2 : 1;
}

/// The third axis of a depthwise window, for one plane of the output. The filter has the taps of
/// `kernel` planes in turn. Only the planes in `taps` fall on the input, and the kernel's input
/// is the first of those.
struct DepthTaps {
  int64_t kernel = 1;
  Range taps{0, 1};
  int64_t step = 0;  ///< Floats from the input plane under one tap to the plane under the next.
};

/// The operands of a convolution kernel. The kernel takes the maps' strides from here, and ignores
/// the pitches in the Convolution.
struct ConvolutionData {
  Source input;
  Panels filter;
  Epilogue epilogue;
  /// Inputs that stand for zero, at which dense() points the taps that fall outside the map. They
  /// are at least as long as one pixel, and as one group's row of the window.
  const std::byte* padding = nullptr;
  bool padding_counts = false;   ///< Whether products with `padding` add to a sum.
  Upcoming* upcoming = nullptr;  ///< May be null.
  DepthTaps depth{};             ///< Only depthwise() reads it, and only for groups of one channel.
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

/// A matrix product, `input * panels`, whose result goes through `epilogue`. Each of the `pixels`
/// rows of the left matrix starts `input.stride` bytes after the one before. A row need not be
/// contiguous: it is `runs` runs of `run_length` words, which are `run_stride` bytes apart.
struct Product {
  int64_t pixels = 0;
  int64_t channels = 0;  ///< Of the output.
  Source input;
  int64_t run_length = 0;  ///< In words.
  int64_t runs = 1;
  int64_t run_stride = 0;  ///< In bytes.
  Panels panels;
  Epilogue epilogue;
  Upcoming* upcoming = nullptr;  ///< May be null.
};

/// The pixels that the depthwise kernel sums at once. Seven sums all but hide the latency of two
/// FMA units, and leave registers for five weights.
inline constexpr int wide_strip = 7;

/// The most tiles that one call of the dense kernel takes.
inline constexpr int64_t max_block_tiles = 48;

/// Rows of floats, one for each pixel, that are to become a product's input of int16.
///
/// A staged row is its numbers, each multiplied by its factor, scaled and rounded, and padded to a
/// whole word. One more word has the float that undoes the scaling. It is NaN if a number was not
/// finite. A row depends on no other row.
struct Staging {
  int64_t pixels = 0;
  Source input{};
  int64_t run_length = 0;  ///< A pixel's floats are `runs` runs of this many.
  int64_t runs = 1;
  int64_t run_stride = 0;  ///< In bytes.
  /// If set, this replaces `input`. It points to the first run of each pixel, then to the second
  /// run of each pixel, and so on.
  const std::byte* const* sources = nullptr;
  const float* factors = nullptr;  ///< What equalize() gave, for each float of a row.
  Target output{};                 ///< Its stride is at least staged_row_bytes().
};

/// With room for the whole vectors in which `runs` runs of `run_length` are written.
[[gnu::always_inline]] constexpr int64_t staged_row_bytes(int64_t run_length, int64_t runs = 1) {
  constexpr int64_t line = 64;
  const int64_t written = 2 * run_length * (runs - 1) + (2 * run_length + line - 1) / line * line;
  const int64_t used = 2 * run_length * runs + 2 + word_bytes;
  return ((written > used ? written : used) + line - 1) / line * line;
}

/// F(2,3) on both axes for a quantised layer, without any rounding. A point of the input is a sum
/// of four levels, and the weights' points are kept whole by a factor of 4, so both fit 16 bits.
/// `tiles` and `points` are as for Winograd's transforms of floats.
struct ExactWinograd {
  /// Four times a sum of 9 * `most_inputs` products of bytes still fits 32 bits.
  static constexpr int64_t most_inputs = 1792;
  static constexpr Tiling tiling{1, 1};

  /// Each point gets a row of int16 for each tile, `row_bytes` apart. Channels come in whole
  /// vectors of those.
  void (*inputs)(const Convolution& work, Source map, int zero, Range tiles, Strided<float> points,
                 int64_t row_bytes);
  /// The points hold `Element::sum`s. `headers` are those of the panels for these outputs.
  void (*outputs)(const Convolution& work, Strided<const float> headers, const Epilogue& epilogue,
                  Range tiles, Strided<const float> points);
};

/// One arithmetic for the dense layers: all that lowering needs to know of it.
///
/// A tile is the block of the output that the innermost loop keeps in registers: `tile_pixels` rows
/// by `tile_channels` columns of sums. For each word of depth, the loop loads one row of a panel,
/// broadcasts one word of each pixel, and multiplies and adds. The tile is as large as the
/// registers allow, so that each load feeds many multiplications. Smaller tiles finish the edges.
///
/// Only products of bytes are requantised. The other arithmetics give floats.
struct ProductKernels {
  const char* name;
  Feature feature;  ///< What the processor must have.
  Element element;
  int64_t tile_pixels;
  int64_t tile_channels;
  double vectors_a_cycle;  ///< Multiply-adds of whole vectors, for the cost model.
  int centre;              ///< What is subtracted from each input byte before the product.
  bool saturates;          ///< Whether a pair of weights whose sum is beyond 128 must be spilled.

  void (*product)(const Product& work);
  /// A convolution that reads the input map in place, through pointers. It is null for an
  /// arithmetic that has a `stage`. `work.group_inputs` counts words, and `panels` counts through
  /// all groups. `sources` is scratch memory for one pointer for each tap of each pixel, with the
  /// pixels rounded up to whole tiles.
  void (*dense)(const Convolution& work, const ConvolutionData& data, Range pixels, Range panels,
                const std::byte** sources) = nullptr;

  // The rest is for an arithmetic that rounds floats, and is null for any other.

  /// Gives each input a factor that is about the size of its weights. Inputs are multiplied by it,
  /// and weights divided, so that a channel's share of the bits follows its share of the result.
  /// `weights` has a row for each input, and a stride of 1. `scratch` has a float for each output.
  void (*equalize)(int64_t inputs, int64_t outputs, Matrix<const float> weights, float* factors,
                   float* scratch) = nullptr;
  /// Writes all of a panel except its biases, from `depth` rows of `tile_channels` floats. It
  /// overwrites `rows`. `factors` has one factor for each row.
  void (*pack)(int64_t depth, float* rows, const float* factors, std::byte* panel) = nullptr;
  void (*stage)(const Staging& work) = nullptr;
  const ExactWinograd* exact_winograd = nullptr;
};

/// What turns sums of bytes times weights into the real values of a dynamically quantised layer.
struct Rescaling {
  int64_t pixels;
  int64_t channels;
  int64_t depth;
  Source input;               ///< The bytes that were multiplied.
  Quantization quantization;  ///< The scale and zero point of `input`.
  // Each of these arrays has an element for every output channel.
  const float* weight_sums;
  const float* weight_zeros;
  const float* weight_scales;
  const float* biases;
};

struct TapList {
  const Tap* begin = nullptr;
  const Tap* end = nullptr;
};

/// Some channels of a 2-D map of floats that is read between its pixels. Each term of a result is
/// one pixel times the weight of its row and the weight of its column.
struct Blending {
  const float* input = nullptr;
  int64_t row_pitch = 0;  ///< Floats from one row to the next.
  int64_t pitch = 0;      ///< Floats from one pixel to the next.
  int64_t channels = 0;
  bool takes_maximum = false;  ///< Whether the result is the largest term, and not their sum.
  float start = 0;             ///< One more term.
};

/// Coordinate `c` of a grid stands for position `middle + c * radius` on one axis of a map. The
/// last pixel is at `2 * middle`.
struct GridAxis {
  double middle = 0;
  double radius = 0;
};

/// Hand-tiled loops on Eigen's packet math.
struct TunedKernels {
  int64_t lanes;  ///< Floats in a vector, and channels in a depthwise panel.

  /// For work that suits_depthwise_kernel(), on floats or levels. `rows` counts output rows through
  /// the whole batch.
  void (*depthwise)(const Convolution& work, const ConvolutionData& data, Range rows);
  /// Pools floats or bytes. For bytes, each result is `(pooled - zero point) * scale` by
  /// `quantization`. `rows` counts output rows through the whole batch.
  void (*pool)(const Pooling& work, Source input, Quantization quantization,
               const Epilogue& epilogue, Range rows);
  /// Quantises floats to bytes, dequantises bytes to floats or levels, or copies.
  void (*convert)(int64_t pixels, int64_t channels, Source from, Target to,
                  Quantization quantization);
  /// Rescales in place the sums that a product has left, as floats, in the epilogue's output.
  void (*rescale)(const Rescaling& work, const Epilogue& epilogue);
  /// Replaces each x by exp(factor * (x - largest x)), and returns the sum. `factor` is positive.
  float (*exponentials)(int64_t count, float factor, float* values);
  /// Replaces each byte by the one at its place in a table of 256.
  void (*look_up)(int64_t count, const std::uint8_t* table, const std::uint8_t* input,
                  std::uint8_t* output);
  /// Multiplies each of some adjacent pixels by `factors`, one for each channel.
  void (*scale)(int64_t pixels, int64_t channels, const float* input, const float* factors,
                float* output);
  /// Row `i` of `from` becomes column `i` of `to`. The strides are between rows.
  void (*transpose)(int64_t rows, int64_t columns, Strided<const float> from, Strided<float> to);
  /// Writes one pixel, from the pixels of `map` where `rows` and `columns` cross.
  void (*blend)(const Blending& map, TapList rows, TapList columns, float* output);
  /// Interpolates `map` bilinearly at up to `count` places of `grid`, each an (x, y). It stops at
  /// the first place that lacks a pixel on any side, and returns how many pixels it wrote.
  int64_t (*interpolate_inside)(const Blending& map, GridAxis y, GridAxis x, int64_t count,
                                const float* grid, float* output);

  // Winograd's three transforms. The stride of `points` is from one point of a tile to the next.
  // `tiles` counts through the whole batch, and channels come in whole vectors.

  /// `taps` has `count` floats for each tap in turn, and each point gets as many.
  void (*winograd_weights)(Tiling tiling, int64_t count, const float* taps, Strided<float> points);
  /// Each point gets a row of input channels for each tile.
  void (*winograd_inputs)(const Convolution& work, Tiling tiling, const float* input, Range tiles,
                          Strided<float> points);
  /// Each point has a row of output channels for each tile. `bias` may be null.
  void (*winograd_outputs)(const Convolution& work, Tiling tiling, const float* bias,
                           const Epilogue& epilogue, Range tiles, Strided<const float> points);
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
  /// The stride is along a line, in both arrays. If it is 1, each line follows the one before;
  /// otherwise they start at neighbouring floats.
  void (*softmax)(int64_t length, int64_t lines, Strided<const float> input, float* output,
                  bool logarithm);
  /// Normalises some `groups` of one of the `outer` arrays. `scratch` holds two doubles for each
  /// channel.
  void (*normalize)(const Normalization& work, Range groups, const NormalizationData& data,
                    double* scratch);
  /// `squares` is scratch memory of three floats for each channel.
  void (*local_response)(const LocalResponse& work, const float* input, float* output,
                         float* squares);
  void (*resample)(const RowTaps& taps, int64_t channels, const float* input, float* output);
  void (*widen)(int64_t count, const std::uint8_t* bytes, float* output);
};

/// All that is compiled for one width of vector.
struct InstructionSet {
  Feature feature;
  const TunedKernels& tuned;
  const GeneralKernels& general;
  /// Of two arithmetics on the same element, the faster comes first. Floats are always listed.
  std::span<const ProductKernels* const> products;
};

namespace baseline {
extern const InstructionSet instruction_set;
}
namespace avx2 {
extern const InstructionSet instruction_set;
extern const GeneralKernels general_kernels;
}  // namespace avx2
namespace avx512 {
extern const InstructionSet instruction_set;
}
namespace neon {
extern const InstructionSet instruction_set;
}

}  // namespace infer::cpu
