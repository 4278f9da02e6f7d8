// Convolutions whose window spans the depth of a volume as well as its planes.
#include "engine/cpu/gathered_layer.h"
#include "engine/cpu/general.h"
#include "engine/cpu/kernels/taps.h"
#include "engine/cpu/tuned.h"

namespace infer::cpu {
namespace {

/// The input planes under one plane of the output.
struct PlanesUnder {
  /// `plane` counts output planes through the whole batch.
  PlanesUnder(const VolumeConvolution& work, const float* input, int64_t plane)
      : taps(inner_taps(work.z, plane % work.z.output)), first(input) {
    const Axis& z = work.z;
    const int64_t size = work.plane.y.input * work.plane.x.input * work.plane.input_pitch;
    step = z.dilation * size;
    if (taps.begin == taps.end) return;
    first +=
        (plane / z.output * z.input + window_start(z, plane % z.output)) * size + taps.begin * step;
  }

  Range taps;          ///< Those that fall on the input and not on its padding.
  const float* first;  ///< The plane under the first of `taps`.
  int64_t step;        ///< Floats from the plane under one tap to the plane under the next.
};

/// Writes one row of the stacked map, whose channel `c * z.kernel + t` is channel `c` of the plane
/// under tap `t`.
void stack_row(const TunedKernels& kernels, const VolumeConvolution& work, const float* input,
               int64_t row, float* to) {
  const Convolution& plane = work.plane;
  const int64_t channels = plane.groups * plane.group_inputs;
  const int64_t depth = work.z.kernel;
  const PlanesUnder planes(work, input, row / plane.y.input);
  const int64_t present = planes.taps.end - planes.taps.begin;
  if (present < depth) std::fill_n(to, plane.x.input * channels * depth, 0.0F);
  if (present == 0) return;

  const float* from = planes.first + row % plane.y.input * plane.x.input * plane.input_pitch;
  const int64_t run = plane.input_pitch == channels ? plane.x.input : 1;  // Of adjacent pixels.
  for (int64_t x = 0; x < plane.x.input; x += run) {
    kernels.transpose(present, run * channels, {from + x * plane.input_pitch, planes.step},
                      {to + x * channels * depth + planes.taps.begin, depth});
  }
}

}  // namespace

// Weights of [outputs, inputs, depth, height, width] are, as they lie, those of a 2-D convolution
// with `inputs * depth` channels. So stacking the planes opens every 2-D method to a volume.
Step general_step(const VolumeConvolution& work, const Task& task, const Lowering& lowering) {
  GatheredLayer layer{.work = work.plane,
                      .has_residual = task.has(residual_input),
                      .gather = [work, &kernels = lowering.kernels.tuned](const Frame& frame,
                                                                          int64_t row, float* to) {
                        stack_row(kernels, work, frame.in(), row, to);
                      }};
  layer.work.group_inputs *= work.z.kernel;
  layer.work.input_pitch = layer.work.groups * layer.work.group_inputs;
  return gathered_step(layer, task, lowering);
}

// Stacked planes would make groups of a few channels, which leave the dense kernel's vectors nearly
// empty. The depthwise kernel reads the planes in place instead.
std::optional<Step> volume_depthwise_step(const Task& task, const Lowering& lowering) {
  const auto* volume = std::get_if<VolumeConvolution>(&task.work);
  if (volume == nullptr || !is_depthwise(volume->plane) || !can_pack(task)) return std::nullopt;
  Convolution tall = volume->plane;  // Its taps are in the same order as the volume's.
  tall.y.kernel *= volume->z.kernel;
  Task packed = task;
  packed.work = tall;
  const Layer layer(packed, direct_method(packed, lowering), lowering);

  const TunedKernels& kernels = lowering.kernels.tuned;
  const int64_t rows = tall.batch * tall.y.output;
  const int64_t parts =
      lowering.parts(rows, task.outputs[0].type.count() * layer.method().depth() / kernels.lanes);
  const auto run = [=, work = *volume, &kernels](const Frame& frame) {
    const Convolution& plane = work.plane;
    frame.team.for_each(parts, [&](int64_t part, int /*worker*/) {
      for_each_row(share(rows, parts, part), plane.y.output, [&](int64_t index, Range some_rows) {
        const PlanesUnder planes(work, frame.in(), index);
        kernels.depthwise(
            plane,
            {.input = layer.input(planes.first),
             .filter = layer.filter().panels(),
             .epilogue = layer.epilogue(frame).from(index * plane.y.output * plane.x.output),
             .depth = {work.z.kernel, planes.taps, planes.step}},
            some_rows);
      });
    });
  };
  return Step{"depthwise", run};
}

}  // namespace infer::cpu
