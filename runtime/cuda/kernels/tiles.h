// A dense convolution on tensor cores, for layers so small that latency is all that counts.
//
// It is an implicit matrix product: a row for each output pixel, a column for each output channel,
// and a depth of taps times input channels. A warp makes one tile from one share of the depth, and
// loads its operands straight into registers. The warps of a tile then add up their shares through
// shared memory, in a fixed order, so the result is deterministic.
//
// `mma` wants a few elements from each of several places in a row. But a sum does not care in which
// order the depth is walked, so each lane loads 16 neighbouring bytes of both operands. The columns
// are shuffled likewise, so that a lane ends up with neighbouring channels.
#pragma once

#include "cuda/kernels/windows.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets fit an int.
namespace infer::cuda {

/// What one lane gives to a product of 16 rows by 8 columns. Each word holds two halves or a float.
/// Lane `4 * g + t` has two words of rows `g` and `g + 8`, and the matching two of column `g`. It
/// receives those rows of columns `2 * t` and `2 * t + 1`.
struct Fragments {
  unsigned upper[2];
  unsigned lower[2];
  unsigned column[2];
};

/// The first architecture whose tensor cores take a T.
template <typename T>
inline constexpr int first_with_mma = std::is_same_v<T, Half> ? 75 : 80;

#ifdef __CUDA_ARCH__
template <typename T>
INFER_KERNEL void multiply_add(float (&sums)[4], const Fragments& of) {
#define INFER_SUMS "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
  if constexpr (__CUDA_ARCH__ < 10 * first_with_mma<T>) {
    __trap();
  } else if constexpr (__CUDA_ARCH__ < 800) {
    INFER_UNROLL
    for (int i = 0; i < 2; ++i) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
          "{%0,%1,%2,%3};"
          : INFER_SUMS
          : "r"(of.upper[i]), "r"(of.lower[i]), "r"(of.column[i]));
    }
  } else if constexpr (std::is_same_v<T, Half>) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : INFER_SUMS
        : "r"(of.upper[0]), "r"(of.lower[0]), "r"(of.upper[1]), "r"(of.lower[1]), "r"(of.column[0]),
          "r"(of.column[1]));
  } else {
    const auto rounded = [](unsigned word) {  // Tensor cores would only cut the last bits off.
      asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(__uint_as_float(word)));
      return word;
    };
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : INFER_SUMS
        : "r"(rounded(of.upper[0])), "r"(rounded(of.lower[0])), "r"(rounded(of.upper[1])),
          "r"(rounded(of.lower[1])), "r"(rounded(of.column[0])), "r"(rounded(of.column[1])));
  }
#undef INFER_SUMS
}
#endif

/// A tile has `Rows` pixels and `Columns` channels. A lane has the loads of `Steps` steps under way
/// at once. One that `Gathers` loads element by element, and so takes any number of input channels.
template <typename T, int Rows, int Columns, int Steps, bool Gathers = false>
struct Tiled {
  using Element = T;
  static constexpr bool awaits_itself = true;
  static constexpr bool gathers = Gathers;
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
  static constexpr int steps = Steps;
  static constexpr int most_threads = Rows * Columns > 1024 ? 192 : Rows* Columns > 512 ? 384 : 512;
  static constexpr int step = 4 * widest<T>;  ///< The depth that one load by a warp covers.
  static constexpr int run = Columns / 4;     ///< The output channels of a lane.
  static constexpr int lane_rows = Rows / 8;
  static constexpr int shared_floats = Rows * Columns;  ///< For each warp.

  int threads;
  int block_threads;  ///< All the warps of one or more tiles.
  Window<T> window;
  const T* filter;  ///< In the order output, y, x, input.
  const T* bias;
  const T* residual;  ///< Or null.
  int residual_pitch;
  Activation activation;
  int pixels, outputs, depth;
  int share;  ///< Of the depth, for each warp. A multiple of `step`.
  Divisor splits, column_tiles, output_width, output_height, channels, kernel_width;

  struct Lane {
    int index;    ///< In the warp.
    int warp;     ///< In the block.
    int split;    ///< Which of the tile's warps.
    int pixel;    ///< The first of its rows, which are 8 apart.
    int column;   ///< The first of the tile.
    int channel;  ///< The first of its run.
    float sums[Rows / 16][Columns / 8][4];
    Aligned<T, run> shift;
    Aligned<T, run> addends[lane_rows];
  };

#ifdef __CUDA_ARCH__
  INFER_KERNEL void operator()(int thread) const {
    extern __shared__ float4 shared[];
    Lane lane = lane_of(thread, threadIdx.x);
    accumulate(lane, [](float(&sums)[4], const Fragments& of) { multiply_add<T>(sums, of); });
    deposit(lane, &shared->x);
    __syncthreads();
    finish(lane, &shared->x);
  }
#endif

  INFER_KERNEL Lane lane_of(int thread, int in_block) const {
    Lane lane{};
    lane.index = in_block % warp_size;
    lane.warp = in_block / warp_size;
    int tile = thread / warp_size;
    lane.split = peel(tile, splits);
    lane.column = peel(tile, column_tiles) * Columns;
    lane.pixel = tile * Rows + lane.index / 4;
    lane.channel = lane.column + lane.index % 4 * run;
    return lane;
  }

  template <typename MultiplyAdd>
  INFER_KERNEL void accumulate(Lane& lane, const MultiplyAdd& multiply_add) const {
    const int begin = lane.split * share;
    const int end = begin + share < depth ? begin + share : depth;
    Words weights[Steps][Columns / 8];
    fetch_weights(lane, begin, end, weights);
    if (lane.pixel < Rows) prefetch_weights(lane, begin + Steps * step, end);
    const bool adds = lane.split == 0 && lane.channel < outputs;
    lane.shift = fetch<run>(bias, lane.channel, adds);
    Corner corners[lane_rows];
    INFER_UNROLL
    for (int r = 0; r < lane_rows; ++r) corners[r] = corner_of(lane.pixel + 8 * r);

    await_inputs();
    INFER_UNROLL
    for (int r = 0; r < lane_rows; ++r) {
      const int pixel = lane.pixel + 8 * r;
      lane.addends[r] = fetch<run>(residual, pixel * residual_pitch + lane.channel,
                                   adds && residual != nullptr && pixel < pixels);
    }
    for (int first = begin;;) {
      Words inputs[Steps][lane_rows];
      fetch_inputs(lane, corners, first, end, inputs);
      INFER_UNROLL
      for (int s = 0; s < Steps; ++s) multiply(inputs[s], weights[s], lane, multiply_add);
      first += Steps * step;
      if (first >= end) return;
      fetch_weights(lane, first, end, weights);
    }
  }

  /// Leaves the lane's sums in the block's shared memory.
  INFER_KERNEL void deposit(const Lane& lane, float* shared) const {
    INFER_UNROLL
    for (int r = 0; r < lane_rows; ++r) {
      const Pack<run> sums =
          Pack<run>::of([&](int i) { return lane.sums[r / 2][i / 2][r % 2 * 2 + i % 2]; }) +
          unpack(lane.shift) + unpack(lane.addends[r]);
      INFER_UNROLL
      for (int i = 0; i < run; i += 4) {
        store(shared + slot(lane, lane.warp, r, i), sums.template part<4>(i));
      }
    }
  }

  /// After a barrier, the tile's warps take its rows in turn.
  INFER_KERNEL void finish(const Lane& lane, const float* shared) const {
    const int first_warp = lane.warp - lane.split;
    INFER_KEEP_LOOP
    for (int r = lane.split; r < lane_rows; r += splits.value) {
      const int pixel = lane.pixel + 8 * r;
      if (pixel >= pixels || lane.channel >= outputs) return;
      Pack<4> parts[run / 4] = {};
      for (int warp = first_warp; warp < first_warp + splits.value; ++warp) {
        INFER_UNROLL
        for (int i = 0; i < run; i += 4) {
          parts[i / 4] = parts[i / 4] + load<4>(shared + slot(lane, warp, r, i));
        }
      }
      const auto sums = Pack<run>::of([&](int i) { return parts[i / 4].lanes[i % 4]; });
      window.output.put(pixel * window.output_pitch + lane.channel, activate(activation, sums));
    }
  }

 private:
  using Words = Aligned<unsigned, 4>;
  static constexpr int load_width = Gathers ? 1 : widest<T>;
  static constexpr int loads = widest<T> / load_width;  ///< For one Words.
  using Loaded = Aligned<T, load_width>;

  /// Of a pixel's window. The offset may wrap around.
  struct Corner {
    int y, x;
    unsigned offset;
  };

  /// Neighbouring lanes take neighbouring 16 bytes, which is free of bank conflicts.
  static INFER_KERNEL int slot(const Lane& lane, int warp, int row, int channel) {
    return warp * shared_floats + (row * run + channel) * warp_size + lane.index * 4;
  }

  static INFER_KERNEL Words words_of(const Loaded (&loaded)[loads]) {
    Words words;
    memcpy(&words, static_cast<const void*>(loaded), sizeof words);
    return words;
  }

  /// A pixel past the last gets a window that lies wholly outside the input.
  INFER_KERNEL Corner corner_of(int pixel) const {
    const bool exists = pixel < pixels;
    const int x = window.x.position(peel(pixel, output_width), 0);
    const int y = window.y.position(peel(pixel, output_height), 0);
    const unsigned row = static_cast<unsigned>(pixel) * window.y.input + y;
    return {exists ? y : window.y.input, x, (row * window.x.input + x) * window.input_pitch};
  }

  INFER_KERNEL void fetch_inputs(const Lane& lane, const Corner* corners, int first, int end,
                                 Words (&inputs)[Steps][lane_rows]) const {
    INFER_UNROLL
    for (int s = 0; s < Steps; ++s) {
      Loaded loaded[lane_rows][loads];
      INFER_UNROLL
      for (int i = 0; i < loads; ++i) {
        int index = first + s * step + lane.index % 4 * widest<T> + i;
        const bool exists = index < end;
        const int channel = peel(index, channels);
        const int right = peel(index, kernel_width) * window.x.dilation;
        const int down = index * window.y.dilation;
        const unsigned offset =
            (static_cast<unsigned>(down) * window.x.input + right) * window.input_pitch + channel;
        INFER_UNROLL
        for (int r = 0; r < lane_rows; ++r) {
          const Corner& corner = corners[r];
          loaded[r][i] = fetch<load_width>(
              window.input, static_cast<int>(corner.offset + offset),
              exists & window.y.holds(corner.y + down) & window.x.holds(corner.x + right));
        }
      }
      INFER_UNROLL
      for (int r = 0; r < lane_rows; ++r) inputs[s][r] = words_of(loaded[r]);
    }
  }

  INFER_KERNEL void fetch_weights(const Lane& lane, int first, int end,
                                  Words (&weights)[Steps][Columns / 8]) const {
    const int group = lane.index / 4;
    const int channel = lane.column + group / 2 * run + group % 2;
    INFER_UNROLL
    for (int s = 0; s < Steps; ++s) {
      const int index = first + s * step + lane.index % 4 * widest<T>;
      INFER_UNROLL
      for (int c = 0; c < Columns / 8; ++c) {
        Loaded loaded[loads];
        INFER_UNROLL
        for (int i = 0; i < loads; ++i) {
          loaded[i] = fetch<load_width>(filter, (channel + 2 * c) * depth + index + i,
                                        (channel < outputs) & (index + i < end));
        }
        weights[s][c] = words_of(loaded);
      }
    }
  }

  /// The weights of a large network do not all stay in the cache from one run to the next.
  INFER_KERNEL void prefetch_weights(const Lane& lane, int first, int end) const {
    const int channel = lane.column + lane.index;
    if (lane.index >= Columns || channel >= outputs) return;
    INFER_KEEP_LOOP
    for (int index = first; index < end; index += step)
      prefetch(filter + (channel * depth + index));
  }

  template <typename MultiplyAdd>
  static INFER_KERNEL void multiply(const Words* inputs, const Words* weights, Lane& lane,
                                    const MultiplyAdd& multiply_add) {
    INFER_UNROLL
    for (int i = 0; i < 4; i += 2) {
      INFER_UNROLL
      for (int r = 0; r < Rows / 16; ++r) {
        const unsigned* upper = inputs[2 * r].words + i;
        const unsigned* lower = inputs[2 * r + 1].words + i;
        INFER_UNROLL
        for (int c = 0; c < Columns / 8; ++c) {
          const unsigned* column = weights[c].words + i;
          multiply_add(lane.sums[r][c],
                       {{upper[0], upper[1]}, {lower[0], lower[1]}, {column[0], column[1]}});
        }
      }
    }
  }
};

}  // namespace infer::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
