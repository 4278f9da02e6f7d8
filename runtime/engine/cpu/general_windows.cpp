// Any convolution and any pool.
#include <limits>

#include "engine/cpu/general.h"
#include "engine/cpu/kernels/taps.h"

namespace infer::cpu {
namespace {

/// Calls `visit(tap, input_pixel)` for each tap of output `pixel` that falls on the input.
template <typename Sliding, typename Visit>
void for_each_tap(const Sliding& work, int64_t pixel, const Visit& visit) {
  const int64_t x = pixel % work.x.output;
  const int64_t y = pixel / work.x.output % work.y.output;
  const int64_t top =
      pixel / work.x.output / work.y.output * work.y.input + window_start(work.y, y);
  const Range rows = inner_taps(work.y, y);
  const Range columns = inner_taps(work.x, x);
  for (int64_t i = rows.begin; i < rows.end; ++i) {
    for (int64_t j = columns.begin; j < columns.end; ++j) {
      visit(i * work.x.kernel + j, (top + i * work.y.dilation) * work.x.input +
                                       window_start(work.x, x) + j * work.x.dilation);
    }
  }
}

void multiply_depthwise(const Convolution& work, const GeneralKernels& kernels, const Frame& frame,
                        Range pixels) {
  const int64_t taps = work.y.kernel * work.x.kernel;
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
    for_each_tap(work, pixel, [&](int64_t tap, int64_t source) {
      kernels.accumulate(work.groups, frame.in() + source * work.input_pitch,
                         {frame.in(weights_input) + tap, taps},
                         frame.out() + pixel * work.output_pitch);
    });
  }
}

/// Gathers each pixel's window into a row of `patches`, in the order of ONNX's weights, which are
/// then a matrix as they stand.
void multiply_patches(const Convolution& work, const GeneralKernels& kernels, const Frame& frame,
                      Range pixels, float* patches) {
  const int64_t taps = work.y.kernel * work.x.kernel;
  const int64_t depth = taps * work.group_inputs;
  const int64_t count = pixels.end - pixels.begin;
  for (int64_t group = 0; group < work.groups; ++group) {
    const float* input = frame.in() + group * work.group_inputs;
    std::fill_n(patches, count * depth, 0.0F);
    for (int64_t row = 0; row < count; ++row) {
      for_each_tap(work, pixels.begin + row, [&](int64_t tap, int64_t source) {
        kernels.copy(1, work.group_inputs, {input + source * work.input_pitch, {0, 1}},
                     {patches + row * depth + tap, {0, taps}});
      });
    }
    const int64_t channel = group * work.group_outputs;
    kernels.multiply_add(
        count, work.group_outputs, depth, 1, {patches, {depth, 1}},
        {frame.in(weights_input) + channel * depth, {1, depth}},
        {frame.out() + pixels.begin * work.output_pitch + channel, {work.output_pitch, 1}});
  }
}

}  // namespace

Step general_step(const Convolution& work, const Lowering& lowering) {
  const GeneralKernels& kernels = lowering.kernels.general;
  constexpr int64_t block_pixels = 96;
  const int64_t count = work.batch * work.y.output * work.x.output;
  const int64_t blocks = divide_up(count, block_pixels);
  const int64_t channels = work.groups * work.group_outputs;
  const bool depthwise = work.group_inputs == 1 && work.group_outputs == 1;

  const auto run = [=, &kernels](const Frame& frame) {
    frame.team.for_each(blocks, [&](int64_t block, int worker) {
      const Range pixels = share(count, blocks, block);
      for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
        float* output = frame.out() + pixel * work.output_pitch;
        const float zero = 0;
        Matrix<const float> bias{&zero, {}};
        Matrix<const float> residual{&zero, {}};
        if (const float* data = frame.in(bias_input)) bias = {data, {0, 1}};
        if (const float* data = frame.in(residual_input)) {
          residual = {data + pixel * work.residual_pitch, {0, 1}};
        }
        kernels.combine(Operation::add, 1, channels, bias, residual, output);
      }
      if (depthwise) {
        multiply_depthwise(work, kernels, frame, pixels);
      } else {
        multiply_patches(work, kernels, frame, pixels, frame.scratch<float>(worker));
      }
      for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
        float* output = frame.out() + pixel * work.output_pitch;
        kernels.activate(work.activation, channels, output, output);
      }
    });
  };
  const int64_t patch = depthwise ? 0 : work.y.kernel * work.x.kernel * work.group_inputs;
  return {"eigen", run, divide_up(count, blocks) * patch * int64_t{sizeof(float)}};
}

Step general_step(const Pooling& work, const Lowering& lowering) {
  const GeneralKernels& kernels = lowering.kernels.general;
  const bool max = work.kind == Pooling::Kind::max;
  const float start = max ? -std::numeric_limits<float>::infinity() : 0.0F;
  return {"eigen", [=, &kernels](const Frame& frame) {
            frame.team.for_each(work.batch * work.y.output, [&](int64_t row, int /*worker*/) {
              for (int64_t x = 0; x < work.x.output; ++x) {
                const int64_t pixel = row * work.x.output + x;
                const float scale = average_scale(work, row % work.y.output, x);
                float* output = frame.out() + pixel * work.output_pitch;
                std::fill_n(output, work.channels, start);
                for_each_tap(work, pixel, [&](int64_t /*tap*/, int64_t source) {
                  const float* input = frame.in() + source * work.input_pitch;
                  if (max) {
                    kernels.combine(Operation::maximum, 1, work.channels, {output, {0, 1}},
                                    {input, {0, 1}}, output);
                  } else {
                    kernels.accumulate(work.channels, input, {&scale, 0}, output);
                  }
                });
              }
            });
          }};
}

}  // namespace infer::cpu
