// Depthwise convolution, with vectors over the channels.
#include <algorithm>

#include "engine/cpu/kernels/finish.h"
#include "engine/cpu/kernels/taps.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// One row of the output.
struct Row {
  const float* input;  ///< The first input row that the window covers.
  int64_t input_step;  ///< Floats from one row of the window to the next.
  Range taps;          ///< The rows of taps that fall on the input.
  int64_t pixel;       ///< Its first pixel, counted through the whole batch.
};

int64_t pitch_of(const ConvolutionData& data) { return data.input.stride / word_bytes; }

template <typename Visit>
void for_each_row(const Convolution& work, const ConvolutionData& data, Range rows,
                  const Visit& visit) {
  const int64_t row_pitch = work.x.input * pitch_of(data);
  const auto* input = reinterpret_cast<const float*>(data.input.data);
  int64_t image = rows.begin / work.y.output;
  int64_t y = rows.begin % work.y.output;
  for (int64_t index = rows.begin; index < rows.end; ++index) {
    const Range taps = inner_taps(work.y, y);
    const int64_t top =
        taps.begin < taps.end ? window_start(work.y, y) + taps.begin * work.y.dilation : 0;
    visit(Row{input + (image * work.y.input + top) * row_pitch, work.y.dilation * row_pitch, taps,
              index * work.x.output});
    if (++y == work.y.output) {
      y = 0;
      ++image;
    }
  }
}

/// One row of outputs under any window, for `Vectors` vectors of channels from `at` on.
template <int Vectors, bool Whole>
void convolve_row(const Convolution& work, const ConvolutionData& data, const Row& row,
                  Place<Whole> at) {
  const int64_t pitch = pitch_of(data);
  Destination to(data.epilogue, row.pixel, at.first, Vectors * at.count);
  const DepthTaps depth = data.depth;
  const int64_t panel_size = (1 + depth.kernel * work.y.kernel * work.x.kernel) * lanes;
  const float* panel =
      reinterpret_cast<const float*>(data.filter.data) + at.first / lanes * panel_size;
  for (int64_t x = 0; x < work.x.output; ++x) {
    const Range columns = inner_taps(work.x, x);
    Vector sums[Vectors];
    unrolled<Vectors>([&](int v) { sums[v] = load(panel + v * panel_size); });
    for (int64_t z = depth.taps.begin; z < depth.taps.end; ++z) {
      const float* plane = row.input + (z - depth.taps.begin) * depth.step;
      for (int64_t i = row.taps.begin; i < row.taps.end; ++i) {
        const float* line = plane + (i - row.taps.begin) * row.input_step;
        for (int64_t j = columns.begin; j < columns.end; ++j) {
          const float* input = line + (window_start(work.x, x) + j * work.x.dilation) * pitch;
          const float* weights = panel + (1 + (z * work.y.kernel + i) * work.x.kernel + j) * lanes;
          unrolled<Vectors>([&](int v) {
            sums[v] = fused(at.load(input + v * lanes), load(weights + v * panel_size), sums[v]);
          });
        }
      }
    }
    finish<Vectors, Element::byte>(sums, to);
    to.skip(1);
  }
}

/// Any window, a pixel at a time, for the channels from `first` on.
[[INFER_FLATTEN]] void convolve_pixels(const Convolution& shared, const ConvolutionData& data,
                                       Range rows, int64_t first) {
  constexpr int vectors = 4;  // Their sums hide the latency of one another.
  const Convolution work = shared;
  for_each_row(work, data, rows, [&](const Row& row) {
    int64_t channel = first;
    for (; channel + vectors * lanes <= work.groups; channel += vectors * lanes) {
      convolve_row<vectors>(work, data, row, Place<true>{channel, lanes});
    }
    for (; channel < work.groups; channel += lanes) {
      convolve_row<1>(work, data, row,
                      Place<false>{channel, std::min(lanes, work.groups - channel)});
    }
  });
}

/// Adds one row of taps to vector `v` of a strip of neighbouring outputs. Each input is loaded
/// once, and feeds every sum whose window covers it. `inside` are the strip's input columns that
/// are not padding, and column 0 would be at `row[offset]`. `arrange` moves the lanes of an input.
template <int Kernel, int Stride, int Pixels, int Count, typename Arrange>
void add_taps(Vector (&sums)[Count], int v, const float* row, int64_t offset, int64_t pitch,
              Range inside, Strided<const float> taps, const Arrange& arrange) {
  constexpr int span = (Pixels - 1) * Stride + Kernel;
  Vector weights[Kernel];
  unrolled<Kernel>([&](int j) { weights[j] = load(taps.data + j * taps.stride); });
  unrolled<span>([&](int column) {
    if (column < Kernel / 2 && column < inside.begin) return;
    if (column >= span - Kernel / 2 && column >= inside.end) return;
    const Vector input = in_register(arrange(load(row + (offset + column * pitch))));
    unrolled<Pixels>([&](int p) {
      const int j = column - p * Stride;
      Vector& sum = sums[p * (Count / Pixels) + v];
      if (j >= 0 && j < Kernel) sum = fused(input, weights[j], sum);
    });
  });
}

/// Computes rows in strips of `Pixels` outputs by `Vectors` vectors of channels, and leaves out any
/// channels that do not fill those vectors. A row's last strip overlaps the strip before it, so as
/// not to reach past the end. `Pitch` is the input's pitch if that is known at compile time, which
/// saves computing addresses, and 0 otherwise. Without `HasDepth`, the window has one plane.
template <int Kernel, int Stride, int Pixels, int64_t Pitch, int Vectors = 1, bool HasDepth = false>
[[INFER_FLATTEN]] void convolve_strips(const Convolution& shared, const ConvolutionData& data,
                                       Range rows) {
  const Convolution work = shared;  // Stores may alias anything, and would force a reread.
  const int64_t pitch = Pitch != 0 ? Pitch : pitch_of(data);
  const DepthTaps depth = HasDepth ? data.depth : DepthTaps{};
  const int64_t panel_size = (1 + depth.kernel * work.y.kernel * Kernel) * lanes;
  const auto* filter = reinterpret_cast<const float*>(data.filter.data);
  const Destination whole(data.epilogue, 0, 0, Vectors * lanes);
  for_each_row(work, data, rows, [&](const Row& row) {
    for (int64_t next = 0; next < work.x.output; next += Pixels) {
      const int64_t x = std::min(next, work.x.output - Pixels);
      const int64_t left = x * Stride - work.x.pad_before;
      const int64_t channels = Vectors * lanes == Pitch ? Pitch : work.groups;
      for (int64_t channel = 0; channel + Vectors * lanes <= channels; channel += Vectors * lanes) {
        const float* panel = filter + channel / lanes * panel_size;
        Vector sums[Pixels * Vectors];
        unrolled<Pixels * Vectors>(
            [&](int i) { sums[i] = load(panel + i % Vectors * panel_size); });
        for (int64_t z = depth.taps.begin; z < depth.taps.end; ++z) {
          const float* taps = panel + (1 + z * work.y.kernel * Kernel) * lanes;
          int64_t offset = (z - depth.taps.begin) * depth.step + left * pitch + channel;
          for (int64_t i = row.taps.begin; i < row.taps.end; ++i, offset += row.input_step) {
            unrolled<Vectors>([&](int v) {
              add_taps<Kernel, Stride, Pixels>(sums, v, row.input, offset + v * lanes, pitch,
                                               {-left, work.x.input - left},
                                               {taps + v * panel_size + i * Kernel * lanes, lanes},
                                               [](Vector input) { return input; });
            });
          }
        }
        finish<Vectors, Element::byte>(sums, whole.from(row.pixel + x, channel));
      }
    }
  });
}

/// Lane `i` of the result is lane `indices[i]` of `x`.
Vector gathered(Vector x, Words indices) {
#if defined(__clang__)
  Vector result;
  unrolled<lanes>([&](int i) { result[i] = x[indices[i]]; });
  return result;
#else
  return __builtin_shuffle(x, indices);
#endif
}

/// Groups that share a vector, under a window 3 wide. Each input of a group in turn is copied to
/// all lanes of its group, and then the sum is that of a depthwise layer.
template <int Stride>
[[INFER_FLATTEN]] void convolve_groups(const Convolution& shared, const ConvolutionData& data,
                                       Range rows) {
  constexpr int kernel = 3;
  const Convolution work = shared;
  const int64_t width = work.group_inputs;
  const int64_t pitch = pitch_of(data);
  const int64_t panel_size = (1 + work.y.kernel * kernel * width) * lanes;
  const Destination whole(data.epilogue, 0, 0, lanes);
  Words group_starts{};
  unrolled<lanes>([&](int i) { group_starts[i] = i - i % static_cast<int>(width); });
  for_each_row(work, data, rows, [&](const Row& row) {
    for (int64_t next = 0; next < work.x.output; next += wide_strip) {
      const int64_t x = std::min(next, work.x.output - wide_strip);
      const int64_t left = x * Stride - work.x.pad_before;
      const auto* panel = reinterpret_cast<const float*>(data.filter.data);
      for (int64_t first = 0; first < work.groups * width; first += lanes, panel += panel_size) {
        Vector sums[wide_strip];
        unrolled<wide_strip>([&](int p) { sums[p] = load(panel); });
        int64_t offset = left * pitch + first;
        for (int64_t i = row.taps.begin; i < row.taps.end; ++i, offset += row.input_step) {
          for (int input = 0; input < width; ++input) {
            add_taps<kernel, Stride, wide_strip>(
                sums, 0, row.input, offset, pitch, {-left, work.x.input - left},
                {panel + (1 + i * kernel * width + input) * lanes, width * lanes},
                [&](Vector v) { return gathered(v, group_starts + input); });
          }
        }
        finish<1>(sums, whole.from(row.pixel + x, first));
      }
    }
  });
}

using StripKernel = void (*)(const Convolution&, const ConvolutionData&, Range);

/// Narrow strips serve the small maps where wide ones would not fit, or would overlap almost
/// wholly. Volumes have strips only for windows 3 wide, as in X3D and CSN.
template <int Kernel, int Stride>
StripKernel strips_of(const Convolution& work, const ConvolutionData& data) {
  constexpr int wide = wide_strip;
  constexpr int narrow = 4;
  if (work.x.output < narrow) return nullptr;
  const bool is_narrow = work.x.output < wide || work.x.output == wide + 1;
  if (const DepthTaps& depth = data.depth; depth.kernel > 1 || depth.taps.begin == depth.taps.end) {
    if constexpr (Kernel == 3) {
      return is_narrow ? convolve_strips<Kernel, Stride, narrow, 0, 1, true>
                       : convolve_strips<Kernel, Stride, wide, 0, 1, true>;
    }
    return nullptr;
  }
  if (is_narrow) return convolve_strips<Kernel, Stride, narrow, 0>;
  if constexpr (Kernel == 3 || Kernel == 5) {  // Those of inverted residuals.
    const int64_t pitch = pitch_of(data);
    if constexpr (tile_vectors * wide <= vector_registers / 2) {
      if (pitch == tile_channels && work.groups == pitch) {
        return convolve_strips<Kernel, Stride, wide, tile_channels, tile_vectors>;
      }
    } else if (pitch == tile_channels) {
      return convolve_strips<Kernel, Stride, wide, tile_channels>;
    }
  }
  return convolve_strips<Kernel, Stride, wide, 0>;
}

/// Null if strips do not take this window. Only its width is specialised.
StripKernel strip_kernel(const Convolution& work, const ConvolutionData& data) {
  const Axis& x = work.x;
  if (x.dilation != 1 || x.stride > 2 || std::max(x.pad_before, x.pad_after) > x.kernel / 2) {
    return nullptr;
  }
  if (x.kernel == 3)
    return x.stride == 1 ? strips_of<3, 1>(work, data) : strips_of<3, 2>(work, data);
  if (x.kernel == 5)
    return x.stride == 1 ? strips_of<5, 1>(work, data) : strips_of<5, 2>(work, data);
  if (x.kernel == 1 && x.stride == 1) return strips_of<1, 1>(work, data);
  if (x.kernel == 7 && x.stride == 1) return strips_of<7, 1>(work, data);
  if (x.kernel == 9 && x.stride == 1) return strips_of<9, 1>(work, data);
  return nullptr;
}

}  // namespace

void depthwise(const Convolution& work, const ConvolutionData& data, Range rows) {
  if (work.group_inputs > 1) {
    work.x.stride == 1 ? convolve_groups<1>(work, data, rows)
                       : convolve_groups<2>(work, data, rows);
  } else {
    const StripKernel strips = strip_kernel(work, data);
    const int64_t done = strips != nullptr ? work.groups / lanes * lanes : 0;
    if (done > 0) strips(work, data, rows);
    if (done < work.groups) convolve_pixels(work, data, rows, done);
  }
  finish_activation(data.epilogue.activation, (rows.end - rows.begin) * work.x.output,
                    work.groups * work.group_outputs,
                    data.epilogue.output.from(rows.begin * work.x.output));
}

}  // namespace infer::cpu::INFER_ISA
