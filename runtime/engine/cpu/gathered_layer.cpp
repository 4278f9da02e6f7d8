#include "engine/cpu/gathered_layer.h"

#include <array>

namespace infer::cpu {
namespace {

/// The step for `images` images of the gathered map.
Step lower_piece(const GatheredLayer& layer, const Task& task, int64_t images,
                 const Lowering& lowering) {
  Convolution work = layer.work;
  work.batch = images;
  Task piece = task;
  piece.work = work;
  piece.inputs = {{Operand::Space::arena},
                  task.inputs[weights_input],
                  task.has(layer.bias) ? task.inputs[layer.bias] : Operand{},
                  layer.has_residual ? task.inputs[residual_input] : Operand{}};
  piece.outputs[0].type.shape = {images, work.y.output, work.x.output,
                                 work.groups * work.group_outputs};
  return lower({&piece, 1}, lowering);
}

/// Runs `step` on the gathered images at the start of the shared memory, the first of which is
/// number `image`.
void run_piece(const GatheredLayer& layer, const Step& step, const Frame& frame, int64_t image,
               int64_t gathered_bytes) {
  const Convolution& work = layer.work;
  const int64_t pixel = image * work.y.output * work.x.output;
  const std::array<const void*, 4> inputs{
      frame.shared_memory, frame.in(weights_input), frame.in(layer.bias),
      layer.has_residual ? frame.in(residual_input) + pixel * work.residual_pitch : nullptr};
  const std::array<void*, 1> outputs{frame.out() + pixel * work.output_pitch};
  step.run({{inputs, outputs},
            frame.team,
            frame.scratch_memory,
            frame.scratch_stride,
            frame.shared_memory + gathered_bytes});
}

}  // namespace

Step gathered_step(const GatheredLayer& whole, const Task& task, const Lowering& lowering) {
  constexpr int64_t bytes_a_thread = 4 << 20;  // About a core's share of L3.
  GatheredLayer layer = whole;
  Convolution& work = layer.work;
  const int64_t row_floats = work.x.input * work.input_pitch;
  const int64_t image_bytes = work.y.input * row_floats * float_bytes;
  const int64_t images_a_thread = std::max<int64_t>(1, bytes_a_thread / image_bytes);
  work.planes = std::min(work.planes, images_a_thread);  // Each piece reads the weights again.

  const int64_t most_images = std::max<int64_t>(1, bytes_a_thread * lowering.threads / image_bytes);
  const int64_t images = divide_up(work.batch, divide_up(work.batch, most_images));
  const int64_t gathered_bytes = round_up(images * image_bytes, Buffer::alignment);
  const Step full = lower_piece(layer, task, images, lowering);
  const Step last = lower_piece(layer, task, (work.batch - 1) % images + 1, lowering);
  const int64_t parts = lowering.parts(images * work.y.input, gathered_bytes / Buffer::alignment);

  Step step = full;
  step.scratch_bytes = std::max(full.scratch_bytes, last.scratch_bytes);
  step.shared_bytes = gathered_bytes + std::max(full.shared_bytes, last.shared_bytes);
  step.run = [=](const Frame& frame) {
    auto* gathered = reinterpret_cast<float*>(frame.shared_memory);
    const int64_t height = layer.work.y.input;
    for (int64_t first = 0; first < layer.work.batch; first += images) {
      const int64_t count = std::min(images, layer.work.batch - first);
      frame.team.for_each(parts, [&](int64_t part, int /*worker*/) {
        const Range rows = share(count * height, parts, part);
        for (int64_t row = rows.begin; row < rows.end; ++row) {
          layer.gather(frame, first * height + row, gathered + row * row_floats);
        }
      });
      run_piece(layer, count == images ? full : last, frame, first, gathered_bytes);
    }
  };
  return step;
}

}  // namespace infer::cpu
