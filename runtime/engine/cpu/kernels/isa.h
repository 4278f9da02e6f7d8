// The kernels of the instruction set being compiled, which the build names in INFER_ISA.
//
// The linker keeps one copy of each inline function, whatever it was compiled for. So the build
// renames Eigen's namespace for each instruction set and always optimises this folder, and a test
// checks that its objects share no symbol.
#pragma once

#include "engine/cpu/kernels/kernels.h"

// An attribute that inlines a kernel's every call, so that its sums stay in registers. With a
// sanitizer's checks in each copy, a file would take twenty times as long to compile.
#ifdef INFER_SANITIZED
#define INFER_FLATTEN
#else
#define INFER_FLATTEN gnu::flatten
#endif

namespace infer::cpu::INFER_ISA {

// The size of a dense tile. Its sums, one row of weights and one input must fit the vector
// registers, which the comments count in that order.
#if defined(__aarch64__)
inline constexpr Feature set_feature = Feature::none;
inline constexpr int64_t lanes = 4;
inline constexpr int tile_pixels = 5;  // 20 + 4 + 5 of 32: NEON multiplies by a register's lane.
inline constexpr int tile_vectors = 4;
#elif defined(__AVX512F__)
inline constexpr Feature set_feature = Feature::avx512;
inline constexpr int64_t lanes = 16;
inline constexpr int tile_pixels = 8;  // 16 + 2 + 1 of 32: more pixels would spill their pointers.
inline constexpr int tile_vectors = 2;
#elif defined(__AVX2__)
inline constexpr Feature set_feature = Feature::avx2;
inline constexpr int64_t lanes = 8;
inline constexpr int tile_pixels = 6;  // 12 + 2 + 1 of 16.
inline constexpr int tile_vectors = 2;
#else
inline constexpr Feature set_feature = Feature::none;
inline constexpr int64_t lanes = 4;
inline constexpr int tile_pixels = 5;  // 10 + 2 + 1 of 16, and the products: SSE2 has no FMA.
inline constexpr int tile_vectors = 2;
#endif
inline constexpr int64_t tile_channels = tile_vectors * lanes;
inline constexpr int vector_registers = tile_pixels * tile_vectors < 16 ? 16 : 32;

// Each element's products have a file. Every instruction set has floats; some lack the others.
extern const ProductKernels float_products;
extern const ProductKernels paired_byte_products;
extern const ProductKernels byte_products;
extern const ProductKernels paired_int16_products;
extern const ProductKernels int16_products;
/// Fetches one tile's share of what is upcoming.
void fetch_some(Upcoming& upcoming);

// blend.cpp, convert.cpp, depthwise.cpp, pool.cpp, transpose.cpp
void blend(const Blending& map, TapList rows, TapList columns, float* output);
int64_t interpolate_inside(const Blending& shared, GridAxis y, GridAxis x, int64_t count,
                           const float* grid, float* output);
void convert(int64_t pixels, int64_t channels, Source from, Target to, Quantization quantization);
void rescale(const Rescaling& shared, const Epilogue& epilogue);
void look_up(int64_t count, const std::uint8_t* table, const std::uint8_t* input,
             std::uint8_t* output);
void scale(int64_t pixels, int64_t channels, const float* input, const float* factors,
           float* output);
void depthwise(const Convolution& work, const ConvolutionData& data, Range rows);
void pool(const Pooling& work, Source input, Quantization quantization, const Epilogue& epilogue,
          Range rows);
void transpose(int64_t rows, int64_t columns, Strided<const float> from, Strided<float> to);

// int16.cpp
void equalize(int64_t inputs, int64_t outputs, Matrix<const float> weights, float* factors,
              float* scratch);
void pack_int16(int64_t depth, float* rows, const float* factors, std::byte* panel);
void stage_int16(const Staging& work);

// winograd.cpp, exact_winograd.cpp
extern const ExactWinograd exact_winograd;
void winograd_weights(Tiling tiling, int64_t count, const float* taps, Strided<float> points);
void winograd_inputs(const Convolution& work, Tiling tiling, const float* input, Range tiles,
                     Strided<float> points);
void winograd_outputs(const Convolution& work, Tiling tiling, const float* bias,
                      const Epilogue& epilogue, Range tiles, Strided<const float> points);

// activate.cpp
float exponentials(int64_t count, float factor, float* values);
void activate(const Activation& activation, int64_t count, const float* input, float* output);
/// Applies, in place, an activation that Bounds does not cover. Only an output of floats needs it.
void finish_activation(const Activation& activation, int64_t pixels, int64_t channels,
                       Target output);

// multiply.cpp
void multiply_add(int64_t rows, int64_t columns, int64_t depth, float alpha, Matrix<const float> a,
                  Matrix<const float> b, Matrix<float> c);

// arrays.cpp
void copy(int64_t rows, int64_t columns, Matrix<const float> from, Matrix<float> to);
void accumulate(int64_t count, const float* a, Strided<const float> b, float* sums);
void widen(int64_t count, const std::uint8_t* bytes, float* output);

// combine.cpp
void combine(Operation operation, int64_t rows, int64_t columns, Matrix<const float> a,
             Matrix<const float> b, float* output);
float reduce(Fold kind, int64_t count, const float* values);

// normalize.cpp
void softmax(int64_t length, int64_t lines, Strided<const float> input, float* output,
             bool logarithm);
void normalize(const Normalization& work, Range groups, const NormalizationData& data,
               double* scratch);
void local_response(const LocalResponse& work, const float* input, float* output, float* squares);

// resample.cpp
void resample(const RowTaps& taps, int64_t channels, const float* input, float* output);

}  // namespace infer::cpu::INFER_ISA
