#include "cpu/row_convolution.h"

#include "cpu/kernels/taps.h"

namespace infer::cpu {

bool RowConvolution::takes(const Task& task) {
  constexpr int64_t most_colours = 4;
  const Convolution* work = packable_convolution(task);
  if (work == nullptr || task.has(residual_input)) return false;
  const auto is_plain = [](const Axis& axis) {
    return axis.dilation == 1 && std::max(axis.pad_before, axis.pad_after) < axis.kernel;
  };
  return is_pointwise(*work) ||
         (work->groups == 1 && !is_depthwise(*work) && work->group_inputs <= most_colours &&
          work->input_pitch == work->group_inputs && is_plain(work->y) && is_plain(work->x));
}

RowConvolution::RowConvolution(const Task& task, const Lowering& lowering)
    : kernels_(lowering.kernels.tuned),
      work_(std::get<Convolution>(task.work)),
      filter_(pack(task, filter_format(work_, kernels_), lowering)) {}

int64_t RowConvolution::padded_row_size() const {
  return (work_.x.pad_before + work_.x.input + work_.x.pad_after) * work_.group_inputs;
}

int64_t RowConvolution::scratch_size(int64_t rows) const {
  if (is_pointwise(work_)) return 0;
  return ((rows - 1) * work_.y.stride + work_.y.kernel) * padded_row_size();
}

const float* RowConvolution::prepare(const float* input, int64_t image, Range rows,
                                     float* scratch) const {
  const int64_t row_size = work_.x.input * work_.input_pitch;
  input += image * work_.y.input * row_size;
  if (is_pointwise(work_)) return input + rows.begin * row_size;

  float* to = scratch;
  const int64_t bottom = window_start(work_.y, rows.end - 1) + work_.y.kernel;
  for (int64_t y = window_start(work_.y, rows.begin); y < bottom; ++y) {
    float* const end = to + padded_row_size();
    if (y >= 0 && y < work_.y.input) {
      to = std::fill_n(to, work_.x.pad_before * work_.group_inputs, 0.0F);
      to = std::copy_n(input + y * row_size, row_size, to);
    }
    to = std::fill_n(to, end - to, 0.0F);
  }
  return scratch;
}

void RowConvolution::compute(const float* prepared, int64_t rows, Range panels,
                             Strided<float> output) const {
  const int64_t width = kernels_.tile_channels;
  const int64_t joined = is_pointwise(work_) ? rows : 1;  // Rows that continue one another.
  Product product{
      .pixels = joined * work_.x.output,
      .channels = std::min(panels.end * width, work_.group_outputs) - panels.begin * width,
      .input = {prepared, work_.x.stride * work_.input_pitch},
      .run_length = work_.x.kernel * work_.group_inputs,
      .runs = work_.y.kernel,
      .run_pitch = padded_row_size(),
      .panels = filter_->panel(panels.begin),
      .output = output,
      .activation = work_.activation};
  for (int64_t row = 0; row < rows; row += joined) {
    product.input.data = prepared + row * work_.y.stride * product.run_pitch;
    product.output.data = output.data + row * work_.x.output * output.stride;
    kernels_.product(product);
  }
}

std::optional<Step> first_layer_step(const Task& task, const Lowering& lowering) {
  if (!RowConvolution::takes(task) || is_pointwise(std::get<Convolution>(task.work))) {
    return std::nullopt;
  }
  constexpr int64_t band_rows = 8;  // Enough that few input rows are copied twice.
  const RowConvolution layer(task, lowering);
  const int64_t bands = divide_up(layer.work().y.output, band_rows);
  const auto run = [=](const Frame& frame) {
    const Convolution& work = layer.work();
    frame.team.for_each(work.batch * bands, [&](int64_t part, int worker) {
      const Range rows = share(work.y.output, bands, part % bands);
      const int64_t pixel = (part / bands * work.y.output + rows.begin) * work.x.output;
      layer.compute(layer.prepare(frame.in(), part / bands, rows, frame.scratch<float>(worker)),
                    rows.end - rows.begin, {0, layer.format().panels()},
                    {frame.out() + pixel * work.output_pitch, work.output_pitch});
    });
  };
  return Step{"picture", run, layer.scratch_size(band_rows) * float_bytes};
}

}  // namespace infer::cpu
