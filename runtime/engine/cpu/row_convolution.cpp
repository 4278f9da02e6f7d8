#include "engine/cpu/row_convolution.h"

#include "engine/cpu/kernels/taps.h"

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

RowConvolution::RowConvolution(const Task& task, const Lowering& lowering,
                               std::optional<Element> output)
    : kernels_(lowering.kernels.tuned),
      layer_(task, direct_method(task, lowering, true), lowering, output) {}

Element RowConvolution::padded_element() const {
  return layer_.method().rounds() ? Element::float32 : layer_.method().element();
}

// The last run may end inside a word, which is read whole.
int64_t RowConvolution::padded_row_bytes() const {
  const Axis& x = layer_.work().x;
  const int64_t elements = (x.pad_before + x.input + x.pad_after) * layer_.work().group_inputs;
  return round_up(elements * size_of(padded_element()), word_bytes) + word_bytes;
}

int64_t RowConvolution::padded_bytes(int64_t rows) const {
  const Axis& y = layer_.work().y;
  return round_up(((rows - 1) * y.stride + y.kernel) * padded_row_bytes(), Buffer::alignment);
}

int64_t RowConvolution::scratch_bytes(int64_t rows) const {
  const Convolution& work = layer_.work();
  const int64_t staged = rows * work.x.output * layer_.staged_bytes();
  if (is_pointwise(work)) return layer_.needs_staging() ? staged : 0;
  return padded_bytes(rows) + (layer_.method().rounds() ? staged : 0);
}

Source RowConvolution::prepare(const void* map, int64_t image, Range rows,
                               std::byte* scratch) const {
  const Convolution& work = layer_.work();
  const Source input = layer_.input(map).from(image * work.y.input * work.x.input);
  const int64_t count = rows.end - rows.begin;
  if (is_pointwise(work)) {
    const Source first = input.from(rows.begin * work.x.input);
    return layer_.needs_staging() ? layer_.stage(first, count * work.x.input, scratch) : first;
  }
  Source padded = pad(input, rows, scratch);
  if (!layer_.method().rounds()) return padded;

  const Target staged{scratch + padded_bytes(count), layer_.staged_bytes()};
  for (int64_t row = 0; row < count; ++row, padded.data += work.y.stride * padded_row_bytes()) {
    layer_.stage({work.x.output, padded, work.x.kernel * work.group_inputs, work.y.kernel,
                  padded_row_bytes()},
                 0, staged.from(row * work.x.output).data);
  }
  return {staged.data, staged.stride, layer_.method().element()};
}

Source RowConvolution::pad(Source input, Range rows, std::byte* scratch) const {
  const Convolution& work = layer_.work();
  const Element element = padded_element();
  Target row = target(scratch, work.group_inputs, element);
  const int64_t bottom = window_start(work.y, rows.end - 1) + work.y.kernel;
  for (int64_t y = window_start(work.y, rows.begin); y < bottom; ++y) {
    std::byte* rest = row.data;
    if (y >= 0 && y < work.y.input) {
      const Target inside = row.from(work.x.pad_before);
      std::fill(row.data, inside.data, layer_.padding());
      kernels_.convert(work.x.input, work.group_inputs, input.from(y * work.x.input), inside,
                       layer_.quantization());
      rest = inside.from(work.x.input).data;
    }
    row.data += padded_row_bytes();
    std::fill(rest, row.data, layer_.padding());
  }
  return source(scratch, work.x.stride * work.group_inputs, element);
}

void RowConvolution::compute(Source prepared, int64_t rows, Range panels,
                             const Epilogue& epilogue) const {
  const Convolution& work = layer_.work();
  if (is_pointwise(work) || layer_.method().rounds())
    return layer_.multiply(prepared, rows * work.x.output, panels, epilogue);
  const int64_t width = layer_.method().panel_width;
  Product product{
      .pixels = work.x.output,
      .channels = std::min(panels.end * width, work.group_outputs) - panels.begin * width,
      .input = prepared,
      .run_length = layer_.method().rows() / work.y.kernel,
      .runs = work.y.kernel,
      .run_stride = padded_row_bytes(),
      .panels = layer_.filter().panels(panels.begin),
      .epilogue = epilogue};
  for (int64_t row = 0; row < rows; ++row) {
    product.input.data = prepared.data + row * work.y.stride * product.run_stride;
    product.epilogue.output = epilogue.output.from(row * work.x.output);
    layer_.products().product(product);
  }
}

std::optional<Step> first_layer_step(const Task& task, const Lowering& lowering) {
  if (!RowConvolution::takes(task) || is_pointwise(std::get<Convolution>(task.work))) {
    return std::nullopt;
  }
  constexpr int64_t band_rows = 8;  // Enough that few input rows are copied twice.
  const RowConvolution picture(task, lowering);
  const int64_t bands = divide_up(picture.layer().work().y.output, band_rows);
  const auto run = [=](const Frame& frame) {
    const Layer& layer = picture.layer();
    const Convolution& work = layer.work();
    frame.team.for_each(work.batch * bands, [&](int64_t part, int worker) {
      const Range rows = share(work.y.output, bands, part % bands);
      const int64_t pixel = (part / bands * work.y.output + rows.begin) * work.x.output;
      picture.compute(
          picture.prepare(frame.in(), part / bands, rows, frame.scratch<std::byte>(worker)),
          rows.end - rows.begin, {0, layer.method().panels()}, layer.epilogue(frame).from(pixel));
    });
  };
  return picture.layer().step("picture", run, picture.scratch_bytes(band_rows));
}

}  // namespace infer::cpu
