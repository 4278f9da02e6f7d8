// Windows that keep each channel to itself: depthwise convolutions, pools and means.
#include "engine/cpu/kernels/taps.h"
#include "engine/cpu/tuned.h"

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

/// The kernel takes floats, so each part first turns the rows that it reads into levels.
Step quantized_depthwise_step(const Layer& layer, const Lowering& lowering) {
  constexpr int64_t band_bytes = 256 << 10;
  constexpr int64_t least_rows = 4;  // So that few input rows are converted twice.
  const Convolution& work = layer.work();
  const int64_t row_bytes = work.x.input * work.groups * float_bytes;
  const int64_t wanted = divide_up(work.y.output, std::max(band_bytes / row_bytes, least_rows));
  const int64_t bands =
      std::min(round_up(wanted, divide_up(lowering.threads, work.batch)), work.y.output);
  const int64_t most_rows = (divide_up(work.y.output, bands) - 1) * work.y.stride +
                            (work.y.kernel - 1) * work.y.dilation + 1;
  const auto run = [=, &kernels = lowering.kernels.tuned](const Frame& frame) {
    frame.team.for_each(work.batch * bands, [&](int64_t part, int worker) {
      const int64_t image = part / bands;
      const Range rows = share(work.y.output, bands, part % bands);
      const int64_t top = image * work.y.input + inputs_under(work.y, rows).begin;
      Convolution band = work;
      band.y = part_of(work.y, rows);
      auto* levels = frame.scratch<float>(worker);
      kernels.convert(band.y.input * work.x.input, work.groups,
                      layer.input(frame.in()).from(top * work.x.input),
                      target(levels, work.groups, Element::level), layer.quantization());
      const int64_t pixel = (image * work.y.output + rows.begin) * work.x.output;
      kernels.depthwise(
          band,
          {source(levels, work.groups), layer.filter().panels(), layer.epilogue(frame).from(pixel)},
          {0, band.y.output});
    });
  };
  return {"depthwise", run, std::min(most_rows, work.y.input) * row_bytes};
}

}  // namespace

std::optional<Step> depthwise_step(const Task& task, const Lowering& lowering) {
  const Convolution* work = packable_convolution(task);
  if (work == nullptr || !suits_depthwise_kernel(task, lowering.kernels.tuned.lanes))
    return std::nullopt;
  const Layer layer(task, direct_method(task, lowering), lowering);
  if (task.inputs[0].type.quantization) return quantized_depthwise_step(layer, lowering);
  const TunedKernels& kernels = lowering.kernels.tuned;
  const int64_t rows = work->batch * work->y.output;
  const int64_t parts =
      lowering.parts(rows, task.outputs[0].type.count() * layer.method().depth() / kernels.lanes);
  return Step{"depthwise", [=, &kernels](const Frame& frame) {
                const ConvolutionData data{layer.input(frame.in()), layer.filter().panels(),
                                           layer.epilogue(frame)};
                frame.team.for_each(parts, [&](int64_t part, int /*worker*/) {
                  kernels.depthwise(layer.work(), data, share(rows, parts, part));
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
  const int64_t width = 2 * kernels.lanes;
  const int64_t panels = divide_up(work->channels, width);
  const int64_t slices = lowering.parts(std::min(panels, lowering.threads / bands), cost);
  const Element from = element_of(task.inputs[0].type);
  const Element to = element_of(task.outputs[0].type);
  const Ending ending({}, task.outputs[0].type, to);
  Quantization quantization = task.inputs[0].type.quantization.value_or(Quantization{});
  quantization.scale /= ending.unit;
  const auto run = [=, work = *work, &kernels](const Frame& frame) {
    const Source input = source(frame.in(), work.input_pitch, from);
    const Epilogue epilogue{
        target(frame.out(), work.output_pitch, to), {}, ending.activation, ending.requantization};
    frame.team.for_each(bands * slices, [&](int64_t part, int /*worker*/) {
      const Range slice = share(panels, slices, part % slices);
      const int64_t first = slice.begin * width;
      Pooling some = work;
      some.channels = std::min(slice.end * width, work.channels) - first;
      kernels.pool(some, input.from(0, first), quantization, epilogue.from(0, first),
                   share(rows, bands, part / slices));
    });
  };
  return Step{"pool", run};
}

}  // namespace infer::cpu
