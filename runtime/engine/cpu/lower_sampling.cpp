// Work that reads a map at positions which come from the data. Each position's taps are found once,
// and the `blend` kernel then takes all channels under them.
#include <limits>

#include "engine/cpu/gathered_layer.h"
#include "engine/cpu/general.h"

namespace infer::cpu {
namespace {

TapList listed(const PointTaps& taps) { return {taps.begin(), taps.end()}; }

/// Computes some `points` of one image. Most bilinear points are inside the map, where padding
/// plays no part, and a faster kernel takes runs of those.
void sample_grid(const TunedKernels& kernels, const GridSampling& work, const Frame& frame,
                 int64_t image, Range points) {
  const int64_t row_pitch = work.width * work.channels;
  const Blending map{.input = frame.in() + image * work.height * row_pitch,
                     .row_pitch = row_pitch,
                     .pitch = work.channels,
                     .channels = work.channels};
  const GridAxis y{GridSampling::middle(work.height), work.radius(work.height)};
  const GridAxis x{GridSampling::middle(work.width), work.radius(work.width)};
  const float* grid = frame.in(1) + 2 * image * work.points;
  float* output = frame.out() + image * work.points * work.channels;
  for (int64_t i = points.begin; i < points.end; ++i) {
    if (work.filter == GridSampling::Filter::linear) {
      i += kernels.interpolate_inside(map, y, x, points.end - i, grid + 2 * i,
                                      output + i * work.channels);
      if (i == points.end) break;
    }
    kernels.blend(map, listed(work.taps(grid[2 * i + 1], work.height)),
                  listed(work.taps(grid[2 * i], work.width)), output + i * work.channels);
  }
}

/// The taps of one bin of a box, along one axis.
struct BinTaps {
  /// `scratch` has room for RegionPooling::most_taps().
  BinTaps(const RegionPooling& work, const RegionAxis& axis, int64_t bin, Tap* scratch) {
    Tap* end = scratch;
    is_whole = axis.for_each_tap(bin, [&](int64_t pixel, float weight) {
      // Neighbouring samples share pixels. An average needs each pixel only once.
      Tap* recent = work.takes_maximum ? end : end - std::min<int64_t>(end - scratch, 2);
      Tap* same = std::ranges::find(recent, end, pixel, &Tap::index);
      if (same == end) *end++ = {pixel, 0};
      same->weight += weight;
    });
    list = {scratch, end};
  }

  TapList list;
  bool is_whole;  ///< See RegionAxis::for_each_tap().
};

/// Computes one row of bins. `row` counts through all boxes.
void pool_bins(const TunedKernels& kernels, const RegionPooling& work, const Frame& frame,
               int64_t row, Tap* scratch) {
  const int64_t region = row / work.y.bins;
  const float* box = frame.in(1) + 4 * region;
  const int64_t row_pitch = work.x.input * work.channels;
  Blending map{.input = frame.in() + frame.in<int64_t>(2)[region] * work.y.input * row_pitch,
               .row_pitch = row_pitch,
               .pitch = work.channels,
               .channels = work.channels,
               .takes_maximum = work.takes_maximum};
  const BinTaps down(work, RegionAxis::down(work, box), row % work.y.bins, scratch);
  const RegionAxis axis = RegionAxis::across(work, box);
  for (int64_t bin = 0; bin < work.x.bins; ++bin) {
    const BinTaps across(work, axis, bin, scratch + work.most_taps(work.y));
    const bool has_no_zero = work.takes_maximum && down.is_whole && across.is_whole;
    map.start = has_no_zero ? -std::numeric_limits<float>::infinity() : 0;
    kernels.blend(map, down.list, across.list,
                  frame.out() + (row * work.x.bins + bin) * work.channels);
  }
}

/// Writes the moved taps of one row of outputs, a pixel for each tap. `row` counts through the
/// whole batch.
void sample_windows(const TunedKernels& kernels, const DeformedConvolution& work,
                    const Frame& frame, int64_t row, float* to) {
  const Axis& y = work.layer.y;
  const Axis& x = work.layer.x;
  const int64_t pitch = work.layer.input_pitch;
  const float* image = frame.in() + row / y.output * y.input * x.input * pitch;
  const float* offsets = frame.in(DeformedConvolution::offsets_input);
  const float* mask = frame.in(DeformedConvolution::mask_input);
  Blending map{
      .row_pitch = x.input * pitch, .pitch = pitch, .channels = pitch / work.offset_groups};
  const int64_t output_row = row % y.output;
  int64_t index = row * x.output * work.offset_groups * y.kernel * x.kernel;  // Into the mask.
  for (int64_t column = 0; column < x.output; ++column, to += y.kernel * x.kernel * pitch) {
    for (int64_t channel = 0; channel < pitch; channel += map.channels) {
      map.input = image + channel;
      for (int64_t i = 0; i < y.kernel; ++i) {
        for (int64_t j = 0; j < x.kernel; ++j, ++index) {
          const PointTaps down = DeformedConvolution::taps(y, output_row, i, offsets[2 * index],
                                                           mask != nullptr ? mask[index] : 1);
          const PointTaps across = DeformedConvolution::taps(x, column, j, offsets[2 * index + 1]);
          kernels.blend(map, listed(down), listed(across),
                        to + (i * x.kernel + j) * pitch + channel);
        }
      }
    }
  }
}

/// About the vector operations of one call of `blend`, with finding its taps.
int64_t blend_cost(int64_t channels, const Lowering& lowering) {
  constexpr int64_t taps_cost = 32;
  return taps_cost + 4 * divide_up(channels, lowering.kernels.tuned.lanes);
}

}  // namespace

Step general_step(const GridSampling& work, const Lowering& lowering) {
  const int64_t count = work.batch * work.points;
  const int64_t parts = lowering.parts(count, count * blend_cost(work.channels, lowering));
  const auto run = [=, &kernels = lowering.kernels.tuned](const Frame& frame) {
    frame.team.for_each(parts, [&](int64_t part, int /*worker*/) {
      for_each_row(share(count, parts, part), work.points, [&](int64_t image, Range points) {
        sample_grid(kernels, work, frame, image, points);
      });
    });
  };
  return {"sample", run};
}

Step general_step(const RegionPooling& work, const Lowering& lowering) {
  const int64_t rows = work.regions * work.y.bins;
  const int64_t parts =
      lowering.parts(rows, rows * work.x.bins * blend_cost(work.channels, lowering));
  const auto run = [=, &kernels = lowering.kernels.tuned](const Frame& frame) {
    work.check_images(frame.in<int64_t>(2));
    frame.team.for_each(parts, [&](int64_t part, int worker) {
      const auto [begin, end] = share(rows, parts, part);
      for (int64_t row = begin; row < end; ++row) {
        pool_bins(kernels, work, frame, row, frame.scratch<Tap>(worker));
      }
    });
  };
  return {"sample", run, (work.most_taps(work.y) + work.most_taps(work.x)) * int64_t{sizeof(Tap)}};
}

// With each output's moved taps laid side by side, the rest is a 1-D convolution whose stride is
// its length. Each row of outputs is an image of that convolution.
Step general_step(const DeformedConvolution& work, const Task& task, const Lowering& lowering) {
  GatheredLayer layer{.work = work.layer,
                      .bias = DeformedConvolution::bias_input,
                      .gather = [work, &kernels = lowering.kernels.tuned](const Frame& frame,
                                                                          int64_t row, float* to) {
                        sample_windows(kernels, work, frame, row, to);
                      }};
  const int64_t taps = work.layer.y.kernel * work.layer.x.kernel;
  const int64_t width = work.layer.x.output;
  layer.work.batch *= work.layer.y.output;
  layer.work.planes = work.layer.y.output;
  layer.work.y = {};
  layer.work.x = {.input = width * taps, .output = width, .kernel = taps, .stride = taps};
  return gathered_step(layer, task, lowering);
}

}  // namespace infer::cpu
