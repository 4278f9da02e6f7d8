// Winograd's F(2,3) on integers. See ExactWinograd; pack_bytes.cpp has the weights' transform.
#include "engine/cpu/kernels/finish.h"
#include "engine/cpu/kernels/winograd_tiles.h"

namespace infer::cpu::INFER_ISA {
#if defined(__AVX2__)
namespace {

constexpr int side = 4;  // Of a tile's points.
using Shorts [[gnu::vector_size(sizeof(Vector))]] = std::int16_t;
using Sums [[gnu::vector_size(sizeof(Vector))]] = std::uint32_t;  // They may wrap on the way.

Shorts load_widened(const std::byte* from) {
#if defined(__AVX512F__)
  return Shorts(_mm512_cvtepu8_epi16(_mm256_loadu_epi8(from)));
#else
  return Shorts(_mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
#endif
}

/// Transforms the four values that are `step` apart, in place.
void to_points(Shorts* line, int64_t step) {
  const Shorts d[] = {line[0], line[step], line[2 * step], line[3 * step]};
  line[0] = d[0] - d[2];
  line[step] = d[1] + d[2];
  line[2 * step] = d[2] - d[1];
  line[3 * step] = d[1] - d[3];
}

/// Leaves the two outputs in the first two places.
void from_points(Sums* line, int64_t step) {
  line[0] += line[step] + line[2 * step];
  line[step] -= line[2 * step] + line[3 * step];
}

[[INFER_FLATTEN]] void transform_inputs(const Convolution& shared, Source map, int zero,
                                        Range tiles, Strided<float> points, int64_t row_bytes) {
  const Convolution work = shared;  // Stores may alias anything, and would force a reread.
  const Shorts zeros = Shorts{} + static_cast<std::int16_t>(zero);
  const auto transform = [&](int64_t index, int64_t image, int64_t y, int64_t x) {
    const int64_t top = y - work.y.pad_before;
    const int64_t left = x - work.x.pad_before;
    unsigned present = 0;
    unrolled<side * side>([&](int i) {
      const int64_t row = top + i / side;
      const int64_t column = left + i % side;
      if (row >= 0 && row < work.y.input && column >= 0 && column < work.x.input)
        present |= 1U << i;
    });
    const int64_t corner = ((image * work.y.input + top) * work.x.input + left) * map.stride;
    for (int64_t channel = 0; channel < work.group_inputs; channel += 2 * lanes) {
      Shorts values[side * side];
      unrolled<side * side>([&](int i) {
        const int64_t at = corner + (i / side * work.x.input + i % side) * map.stride + channel;
        values[i] = (present >> i & 1U) != 0 ? load_widened(map.data + at) - zeros : Shorts{};
      });
      unrolled<side>([&](int column) { to_points(values + column, side); });
      float* to = points.data + index * row_bytes / word_bytes + channel / 2;
      unrolled<side>([&](int64_t row) {
        to_points(values + row * side, 1);
        unrolled<side>([&](int column) {
          store(to, Vector(values[row * side + column]));
          to += points.stride;
        });
      });
    }
  };
  for_each_tile(work, ExactWinograd::tiling, tiles, transform);
}

[[INFER_FLATTEN]] void transform_outputs(const Convolution& shared, Strided<const float> headers,
                                         const Epilogue& epilogue, Range tiles,
                                         Strided<const float> points) {
  const Convolution work = shared;
  const Destination whole(epilogue, 0, 0, lanes);
  const auto transform = [&](int64_t index, int64_t image, int64_t y, int64_t x) {
    const int64_t pixel = (image * work.y.output + y) * work.x.output + x;
    const int64_t rows = std::min<int64_t>(2, work.y.output - y);
    const int64_t columns = std::min<int64_t>(2, work.x.output - x);
    for (int64_t channel = 0; channel < work.group_outputs; channel += lanes) {
      const float* from = points.data + index * work.group_outputs + channel;
      Sums sums[side * side];
      unrolled<side>([&](int64_t row) {
        unrolled<side>([&](int column) {
          sums[row * side + column] = Sums(load(from));
          from += points.stride;
        });
        from_points(sums + row * side, 1);
      });
      unrolled<2>([&](int column) { from_points(sums + column, side); });
      const float* scales =
          headers.data + channel / tile_channels * headers.stride + channel % tile_channels;
      const auto real = [&](int i) {
        return fused(to_floats(Words(sums[i]) >> 2), load(scales), load(scales + tile_channels));
      };
      unrolled<2>([&](int row) {
        if (row >= rows) return;
        const Destination to = whole.from(pixel + row * work.x.output, channel);
        Vector both[] = {real(row * side), real(row * side + 1)};
        Vector one[] = {both[0]};
        columns == 2 ? finish<1, Element::byte>(both, to) : finish<1, Element::byte>(one, to);
      });
    }
    for (int64_t row = 0; row < rows; ++row) {
      finish_activation(epilogue.activation, columns, work.group_outputs,
                        epilogue.output.from(pixel + row * work.x.output));
    }
  };
  for_each_tile(work, ExactWinograd::tiling, tiles, transform);
}

}  // namespace

constinit const ExactWinograd exact_winograd{transform_inputs, transform_outputs};

#endif
}  // namespace infer::cpu::INFER_ISA
