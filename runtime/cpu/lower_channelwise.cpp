// Windows that keep each channel to itself: depthwise convolutions, pools and means.
#include "cpu/tuned.h"

namespace infer::cpu {
namespace {

/// A mean or a maximum over the pixels of a channels-last map is a pool.
std::optional<Pooling> as_pooling(const Work& work) {
  using Kind = Reduction::Kind;
  if (const auto* pooling = std::get_if<Pooling>(&work)) return *pooling;
  const auto* reduction = std::get_if<Reduction>(&work);
  if (reduction == nullptr || (reduction->kind != Kind::mean && reduction->kind != Kind::maximum)) {
    return std::nullopt;
  }
  const auto& axes = reduction->loop.dimensions();
  const auto is_reduced = [](const auto& axis) { return axis.strides[1] == 0; };
  if (std::ranges::count_if(axes, is_reduced) != 1 || is_reduced(axes.back())) return std::nullopt;
  const int64_t channels = axes.back().length;
  return Pooling{
      .kind = reduction->kind == Kind::mean ? Pooling::Kind::average : Pooling::Kind::max,
      .batch = reduction->outputs / channels,
      .y = {},
      .x = {.input = reduction->terms, .kernel = reduction->terms},
      .channels = channels,
      .input_pitch = channels,
      .output_pitch = channels};
}

}  // namespace

std::optional<Step> depthwise_step(const Task& task, const Lowering& lowering) {
  const Convolution* work = packable_convolution(task);
  if (work == nullptr || !is_depthwise(*work)) return std::nullopt;
  const TunedKernels& kernels = lowering.kernels.tuned;
  const SharedFilter filter = pack(task, filter_format(*work, kernels), lowering);
  const int64_t rows = work->batch * work->y.output;
  const int64_t parts =
      lowering.parts(rows, task.outputs[0].type.count() * filter->format().taps / kernels.lanes);
  return Step{"depthwise", [=, work = *work, &kernels](const Frame& frame) {
                const ConvolutionData data{frame.in(), filter->panel(0), frame.in(residual_input),
                                           frame.out()};
                frame.team.for_each(parts, [&](int64_t part, int /*worker*/) {
                  kernels.depthwise(work, data, share(rows, parts, part));
                });
              }};
}

std::optional<Step> pooling_step(const Task& task, const Lowering& lowering) {
  const std::optional<Pooling> work = as_pooling(task.work);
  if (!work) return std::nullopt;
  const TunedKernels& kernels = lowering.kernels.tuned;
  const int64_t rows = work->batch * work->y.output;
  const int64_t cost =
      task.outputs[0].type.count() * work->y.kernel * work->x.kernel / kernels.lanes;
  const int64_t bands = lowering.parts(rows, cost);
  // A global pool has too few rows for the threads, which then share its channels.
  const int64_t panels = divide_up(work->channels, kernels.tile_channels);
  const int64_t slices = lowering.parts(std::min(panels, lowering.threads / bands), cost);
  return Step{"pool", [=, work = *work, &kernels](const Frame& frame) {
                frame.team.for_each(bands * slices, [&](int64_t part, int /*worker*/) {
                  const Range slice = share(panels, slices, part % slices);
                  const int64_t first = slice.begin * kernels.tile_channels;
                  Pooling some = work;
                  some.channels =
                      std::min(slice.end * kernels.tile_channels, work.channels) - first;
                  kernels.pool(some, frame.in() + first, frame.out() + first,
                               share(rows, bands, part / slices));
                });
              }};
}

}  // namespace infer::cpu
