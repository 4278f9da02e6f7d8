#include "engine/cpu/layer.h"

#include <algorithm>
#include <limits>

namespace infer::cpu {

Element element_of(const TensorType& type) {
  return type.quantization ? Element::byte : Element::float32;
}

bool can_pack(const Task& task) {
  return task.constant(weights_input) != nullptr &&
         (!task.has(bias_input) || task.constant(bias_input) != nullptr);
}

std::optional<Convolution> layer_work(const Task& task) {
  if (!can_pack(task)) return std::nullopt;
  auto work =
      as_convolution(task.work, task.has(bias_input) ? task.inputs[bias_input].type.count() : 0);
  if (work && !task.has(residual_input)) work->residual_pitch = work->groups * work->group_outputs;
  return work;
}

const Convolution* packable_convolution(const Task& task) {
  const auto* work = can_pack(task) ? std::get_if<Convolution>(&task.work) : nullptr;
  return work != nullptr && work->dynamic_rows == 0 ? work : nullptr;
}

// With no activation but a clip, a kernel computes in levels of the output. The clip and the range
// of a byte then merge into one pair of bounds.
Ending::Ending(const Activation& real, const TensorType& type, Element stored) : activation(real) {
  using Kind = Activation::Kind;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  if (!type.quantization) return;
  requantization.zero = type.quantization->zero;
  requantization.levels_in_one = 1 / type.quantization->scale;
  if (real.kind != Kind::none && real.kind != Kind::clip) return;

  unit = type.quantization->scale;
  const auto lowest = static_cast<float>(-type.quantization->zero);
  const auto level = [&](float bound) { return std::clamp(bound / unit, lowest, lowest + 255); };
  const bool clips = real.kind == Kind::clip;
  activation = {Kind::clip, level(clips ? real.alpha : -infinity),
                level(clips ? real.beta : infinity)};
  if (stored == Element::byte && activation.alpha == lowest) {
    activation.alpha = -infinity;  // Narrowing saturates there anyway.
  }
}

Layer::Layer(const Task& task, Method method, const Lowering& lowering,
             std::optional<Element> output)
    : kernels_(&lowering.kernels.tuned),
      work_(layer_work(task).value()),
      input_(element_of(task.inputs[0].type)),
      residual_(task.has(residual_input) ? element_of(task.inputs[residual_input].type)
                                         : Element::float32),
      output_(output.value_or(element_of(task.outputs[0].type))),
      quantization_(task.inputs[0].type.quantization.value_or(Quantization{})),
      ending_(work_.activation, task.outputs[0].type, output_) {
  Requantization& levels = ending_.requantization;
  float sum_unit = work_.rounds_sums ? work_.sum_quantization.scale : ending_.unit;
  levels.rounds = work_.rounds_sums;
  levels.lowest = static_cast<float>(-work_.sum_quantization.zero);
  levels.highest = levels.lowest + 255;
  levels.step = sum_unit / ending_.unit;
  if (task.has(residual_input)) {
    const Quantization quantization =
        task.inputs[residual_input].type.quantization.value_or(Quantization{});
    levels.residual_step = quantization.scale / ending_.unit;
    levels.offset = static_cast<float>(-quantization.zero) * levels.residual_step;
  }

  if (const Tensor* norm = task.constant(norm_input)) {
    const std::span<const float> rows = norm->values<float>();
    std::vector<float> scaled(rows.size() + kernels_->lanes);
    for (std::size_t i = 0; i < rows.size(); ++i)
      scaled[i] = rows[i] * (i < rows.size() / 2 ? work_.norm_quantization.scale : 1) / sum_unit;
    norm_ = std::make_shared<const std::vector<float>>(std::move(scaled));
    sum_unit = work_.norm_quantization.scale;
  }

  const bool is_dynamic = work_.dynamic_rows > 0;
  if (const auto& scales = task.inputs[weights_input].type.scales) {
    method.integers = {
        .input_zero = quantization_.zero - method.products->centre,
        .spill_lists = method.products->saturates ? method.panel_width / kernels_->lanes : 0,
        .sum_unit = sum_unit};
    for (const float scale : scales->values) {
      method.integers.factors.push_back(
          is_dynamic ? 1 : static_cast<float>(double{quantization_.scale} * scale / sum_unit));
    }
  }
  filter_ = lowering.filters.pack(*task.constant(weights_input),
                                  is_dynamic ? nullptr : task.constant(bias_input), method);
}

Epilogue Layer::epilogue(void* output, int64_t pitch, const void* residual) const {
  return {target(output, pitch, output_),
          source(residual, work_.residual_pitch, residual_),
          ending_.activation,
          ending_.requantization,
          {norm_ ? norm_->data() : nullptr, work_.groups * work_.group_outputs,
           static_cast<float>(-work_.norm_quantization.zero)}};
}

Epilogue Layer::epilogue(const Frame& frame, std::size_t link) const {
  return epilogue(frame.out(), work_.output_pitch, frame.in(chained_input(link, residual_input)));
}

bool Layer::needs_staging() const {
  return input_ != method().element() || work_.group_inputs % in_a_word(input_) != 0;
}

int64_t Layer::staged_bytes() const {
  // A window's runs are no shorter than its channels, and need no more room than those.
  if (method().rounds())
    return staged_row_bytes(work_.group_inputs, method().depth() / work_.group_inputs);
  return work_.groups * round_up(work_.group_inputs * size_of(method().element()), word_bytes);
}

Source Layer::stage(Staging rows, int64_t group, std::byte* to) const {
  rows.factors = filter_->factors(group);
  rows.output = {to, staged_bytes(), method().element()};
  products().stage(rows);
  return {to, rows.output.stride, rows.output.element};
}

Source Layer::stage(Source from, int64_t pixels, std::byte* to, Quantization quantization) const {
  if (method().rounds()) return stage({pixels, from, work_.group_inputs}, 0, to);
  const Element element = method().element();
  const Target staged{to, staged_bytes(), element};
  if (work_.group_inputs % in_a_word(element) == 0) {
    kernels_->convert(pixels, work_.groups * work_.group_inputs, from, staged, quantization);
  } else {
    std::fill_n(to, pixels * staged.stride, std::byte{});  // No weight can cancel a NaN.
    const int64_t padded = round_up(work_.group_inputs, in_a_word(element));
    for (int64_t group = 0; group < work_.groups; ++group) {
      kernels_->convert(pixels, work_.group_inputs, from.from(0, group * work_.group_inputs),
                        staged.from(0, group * padded), quantization);
    }
  }
  return {to, staged.stride, element};
}

void Layer::multiply(Source input, int64_t pixels, Range panels, const Epilogue& epilogue,
                     Upcoming* upcoming) const {
  const int64_t width = method().panel_width;
  const int64_t skipped = panels.begin % method().panels() * width;
  products().product(
      {.pixels = pixels,
       .channels = std::min((panels.end - panels.begin) * width, work_.group_outputs - skipped),
       .input = input,
       .run_length = method().run_words(),
       .panels = filter_->panels(panels.begin),
       .epilogue = epilogue,
       .upcoming = upcoming});
}

Step Layer::step(std::string kernel, std::function<void(const Frame&)> run, int64_t scratch_bytes,
                 std::size_t tasks) const {
  return {std::move(kernel), std::move(run), scratch_bytes, tasks, &products()};
}

}  // namespace infer::cpu
