// Dynamically quantised layers. Each run finds the range of each picture, rounds the picture to
// bytes a block at a time, multiplies those, and turns the block's sums into real values.
#include <cmath>
#include <utility>

#include "engine/cpu/general.h"
#include "engine/cpu/partition.h"
#include "engine/cpu/tuned.h"

namespace infer::cpu {
namespace {

/// The scale and zero point that DynamicQuantizeLinear chooses. The scale is NaN if a bound is.
Quantization quantization_between(float least, float most) {
  least = std::min(least, 0.0F);
  most = std::max(most, 0.0F);
  const float scale = most == least ? 1 : (most - least) / 255;
  const float zero = std::nearbyint(-least / scale);
  return {scale, zero >= 0 && zero <= 255 ? static_cast<int>(zero) : 0};
}

class DynamicRun {
 public:
  DynamicRun(const Task& task, const Layer& layer, std::size_t residual, const Lowering& lowering)
      : kernels_(lowering.kernels.tuned),
        general_(lowering.kernels.general),
        layer_(layer),
        work_(layer.work()),
        residual_(residual),
        parts_(layer, lowering),
        threads_(lowering.threads),
        pictures_(work_.batch * work_.y.output * work_.x.output / work_.dynamic_rows),
        weights_(task.inputs[weights_input].type.scales.value()),
        sums_(work_.group_outputs),
        biases_(work_.group_outputs) {
    weights_.zeros.resize(work_.group_outputs);
    if (const Tensor* bias = task.constant(bias_input))
      std::ranges::copy(bias->values<float>(), biases_.begin());
    const std::int8_t* levels = task.constant(weights_input)->values<std::int8_t>().data();
    const Method& method = layer.method();
    for (int64_t output = 0; output < method.outputs; ++output) {
      int sum = 0;
      for (int64_t input = 0; input < method.inputs; ++input)
        sum += levels[output * method.output_stride + input * method.input_stride];
      sums_[output] = static_cast<float>(sum);
    }
  }

  [[nodiscard]] int64_t scratch_bytes() const {
    return int64_t{sizeof(Memo)} + parts_.most_pixels() * layer_.staged_bytes();
  }
  [[nodiscard]] int64_t shared_bytes() const { return 2 * pictures_ * float_bytes; }

  void operator()(const Frame& frame) const {
    auto* bounds = reinterpret_cast<float*>(frame.shared_memory);  // Least, most, least, ...
    const int64_t count = work_.dynamic_rows * work_.group_inputs;
    frame.team.for_each(2 * pictures_, [&](int64_t i, int /*worker*/) {
      bounds[i] = general_.reduce(i % 2 == 0 ? Fold::minimum : Fold::maximum, count,
                                  frame.in() + i / 2 * count);
    });
    frame.forget(threads_);
    frame.team.for_each(parts_.count(), [&](int64_t index, int worker) {
      const Partition::Part part = parts_[index];
      Memo& memo = *frame.scratch<Memo>(worker);
      const bool is_new = std::exchange(memo.last, part.pixels.begin) != part.pixels.begin;
      for_each_row(part.pixels, work_.dynamic_rows, [&](int64_t picture, Range rows) {
        const Quantization quantization =
            quantization_between(bounds[2 * picture], bounds[2 * picture + 1]);
        const int64_t first = picture * work_.dynamic_rows + rows.begin;
        const int64_t pixels = rows.end - rows.begin;
        std::byte* bytes = memo.bytes() + (first - part.pixels.begin) * layer_.staged_bytes();
        if (is_new) layer_.stage(layer_.input(frame.in()).from(first), pixels, bytes, quantization);
        multiply(frame, {bytes, layer_.staged_bytes(), Element::byte}, quantization,
                 {first, first + pixels}, part.panels);
      });
    });
  }

 private:
  void multiply(const Frame& frame, Source bytes, Quantization quantization, Range pixels,
                Range panels) const {
    const int64_t first = parts_.channel_of(panels.begin);
    const int64_t end = std::min(panels.end * layer_.method().panel_width, work_.group_outputs);
    const Epilogue epilogue = layer_.epilogue(frame.out(), work_.output_pitch, frame.in(residual_))
                                  .from(pixels.begin, first);
    layer_.multiply(bytes, pixels.end - pixels.begin, panels, {epilogue.output});
    kernels_.rescale({.pixels = pixels.end - pixels.begin,
                      .channels = end - first,
                      .depth = work_.group_inputs,
                      .input = bytes,
                      .quantization = quantization,
                      .weight_sums = sums_.data() + first,
                      .weight_zeros = weights_.zeros.data() + first,
                      .weight_scales = weights_.values.data() + first,
                      .biases = biases_.data() + first},
                     epilogue);
  }

  const TunedKernels& kernels_;
  const GeneralKernels& general_;
  Layer layer_;
  Convolution work_;
  std::size_t residual_;
  Partition parts_;
  int threads_;
  int64_t pictures_;
  AxisScales weights_;
  std::vector<float> sums_;  // Of each output's weights.
  std::vector<float> biases_;
};

}  // namespace

Step dynamic_step(const Task& task, std::size_t residual, std::size_t tasks,
                  const Lowering& lowering) {
  const Layer layer(task, direct_method(task, lowering), lowering);
  const DynamicRun run(task, layer, residual, lowering);
  Step step = layer.step("dynamic", run, run.scratch_bytes(), tasks);
  step.shared_bytes = run.shared_bytes();
  return step;
}

}  // namespace infer::cpu
