#include "cpu/step.h"

namespace infer::cpu {
namespace {

/// A block's inputs are read once for each panel, so they should stay in L2 beside two panels.
constexpr int64_t block_input_bytes = int64_t{128} << 10;

/// A dense convolution cut into blocks of pixels and slices of panels.
struct Partition {
  int64_t pixels;
  int64_t tiles;
  int64_t panels;
  int64_t blocks;
  int64_t slices;
  /// Neighbouring parts go to one thread. They should share the larger of weights and input.
  bool by_slice;
};

Partition partition(const Convolution& work, const FilterFormat& format, const Lowering& lowering) {
  const TunedKernels& kernels = lowering.kernels.tuned;
  const int64_t pixels = work.batch * work.y.output * work.x.output;
  const int64_t tiles = divide_up(pixels, kernels.tile_pixels);
  const int64_t depth = format.taps * format.inputs;
  const int64_t tile_bytes = kernels.tile_pixels * format.inputs * int64_t{sizeof(float)};
  // With few tiles, a panel would take longer to arrive from memory than to use.
  const int64_t block_tiles =
      std::clamp<int64_t>(block_input_bytes / tile_bytes, 16, max_block_tiles);
  const int64_t wanted =
      divide_up(lowering.parts(tiles * format.panels() * work.groups,
                               pixels * depth * format.outputs * work.groups / kernels.lanes),
                work.groups);

  Partition result{.pixels = pixels,
                   .tiles = tiles,
                   .panels = format.panels(),
                   .blocks = divide_up(tiles, block_tiles),
                   .slices = 1,
                   .by_slice = format.taps * format.outputs > pixels};
  if (result.by_slice) result.slices = std::min(result.panels, wanted);
  const int64_t wanted_blocks = divide_up(wanted, result.slices);
  if (wanted_blocks > 1) {
    result.blocks = std::min(tiles, round_up(result.blocks, wanted_blocks));
  }
  return result;
}

/// A 1x1 window that skips nothing sees its input as one long row.
Convolution flatten_pointwise(Convolution work) {
  const auto is_identity = [](const Axis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.output == axis.input;
  };
  if (is_identity(work.y) && is_identity(work.x)) {
    const int64_t pixels = work.batch * work.y.input * work.x.input;
    work.batch = 1;
    work.y = {};
    work.x = {.input = pixels, .output = pixels};
  }
  return work;
}

Step dense_step(const Convolution& work, const Task& task, const FilterFormat& format,
                const Lowering& lowering) {
  const TunedKernels& kernels = lowering.kernels.tuned;
  const Partition cut = partition(work, format, lowering);
  const auto filter =
      lowering.filters.pack(*task.constant(weights_input), task.constant(bias_input), format);
  const std::vector<float> zeros(work.x.kernel * work.group_inputs);

  const auto run = [=, &kernels](const Frame& frame) {
    frame.team.for_each(work.groups * cut.blocks * cut.slices, [&](int64_t index, int worker) {
      const int64_t group = index / (cut.blocks * cut.slices);
      const int64_t block = (cut.by_slice ? index : index / cut.slices) % cut.blocks;
      const int64_t slice = (cut.by_slice ? index / cut.blocks : index) % cut.slices;
      const float* residual = frame.in(residual_input);
      const ConvolutionData data{
          .input = frame.in() + group * work.group_inputs,
          .filter = filter->group(group),
          .residual = residual != nullptr ? residual + group * work.group_outputs : nullptr,
          .output = frame.out() + group * work.group_outputs,
          .zeros = zeros.data()};
      kernels.dense(work, data, share(cut.pixels, cut.blocks, block),
                    share(cut.panels, cut.slices, slice), frame.scratch<const float*>(worker));
    });
  };
  const int64_t pointers = divide_up(cut.tiles, cut.blocks) * kernels.tile_pixels * format.taps;
  return {"dense", run, pointers * int64_t{sizeof(float*)}};
}

Step depthwise_step(const Convolution& work, const Task& task, const Lowering& lowering) {
  const TunedKernels& kernels = lowering.kernels.tuned;
  const int64_t taps = work.y.kernel * work.x.kernel;
  const auto filter = lowering.filters.pack(
      *task.constant(weights_input), task.constant(bias_input),
      {.outputs = work.groups, .taps = taps, .output_stride = taps, .panel_width = kernels.lanes});
  const int64_t rows = work.batch * work.y.output;
  const int64_t parts = lowering.parts(rows, task.outputs[0].type.count() * taps / kernels.lanes);
  return {"depthwise", [=, &kernels](const Frame& frame) {
            const ConvolutionData data{frame.in(), filter->group(0), frame.in(residual_input),
                                       frame.out()};
            frame.team.for_each(parts, [&](int64_t part, int /*worker*/) {
              kernels.depthwise(work, data, share(rows, parts, part));
            });
          }};
}

Step convolution_step(const Convolution& work, const Task& task, const Lowering& lowering) {
  if (work.group_inputs == 1 && work.group_outputs == 1)
    return depthwise_step(work, task, lowering);
  const int64_t taps = work.y.kernel * work.x.kernel;
  return dense_step(flatten_pointwise(work), task,
                    {.groups = work.groups,
                     .outputs = work.group_outputs,
                     .inputs = work.group_inputs,
                     .taps = taps,
                     .output_stride = work.group_inputs * taps,
                     .input_stride = taps,
                     .panel_width = lowering.kernels.tuned.tile_channels},
                    lowering);
}

/// A fully connected layer is a 1x1 convolution with a pixel for each row.
std::optional<Step> product_step(const MatrixProduct& work, const Task& task,
                                 const Lowering& lowering) {
  const bool one_bias_a_column =
      !task.has(bias_input) || (work.beta == 1 && work.bias.row == 0 &&
                                task.inputs[bias_input].type.count() == work.columns);
  if (work.batch.count() != 1 || work.depth == 0 || work.a.column != 1 || work.alpha != 1 ||
      !one_bias_a_column) {
    return std::nullopt;
  }
  return dense_step({.y = {},
                     .x = {.input = work.rows, .output = work.rows},
                     .group_inputs = work.depth,
                     .group_outputs = work.columns,
                     .input_pitch = work.a.row,
                     .output_pitch = work.columns,
                     .activation = work.activation},
                    task,
                    {.outputs = work.columns,
                     .inputs = work.depth,
                     .output_stride = work.b.column,
                     .input_stride = work.b.row,
                     .panel_width = lowering.kernels.tuned.tile_channels},
                    lowering);
}

Step pooling_step(const Pooling& work, const Task& task, const Lowering& lowering) {
  const TunedKernels& kernels = lowering.kernels.tuned;
  const int64_t rows = work.batch * work.y.output;
  const int64_t parts = lowering.parts(
      rows, task.outputs[0].type.count() * work.y.kernel * work.x.kernel / kernels.lanes);
  return {"pool", [=, &kernels](const Frame& frame) {
            frame.team.for_each(parts, [&](int64_t part, int /*worker*/) {
              kernels.pool(work, frame.in(), frame.out(), share(rows, parts, part));
            });
          }};
}

}  // namespace

std::optional<Step> lower_tuned(const Task& task, const Lowering& lowering) {
  if (const auto* work = std::get_if<Pooling>(&task.work))
    return pooling_step(*work, task, lowering);

  const bool can_pack = task.constant(weights_input) != nullptr &&
                        (!task.has(bias_input) || task.constant(bias_input) != nullptr);
  if (!can_pack) return std::nullopt;
  if (const auto* work = std::get_if<Convolution>(&task.work)) {
    return convolution_step(*work, task, lowering);
  }
  if (const auto* work = std::get_if<MatrixProduct>(&task.work)) {
    return product_step(*work, task, lowering);
  }
  return std::nullopt;
}

}  // namespace infer::cpu
