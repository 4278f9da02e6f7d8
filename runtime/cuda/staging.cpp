#include "cuda/staging.h"

#include <numeric>

#include "cuda/launches.h"
#include "cuda/launching.h"

namespace infer::cuda {
namespace {

constexpr int64_t channel_multiple = 4;

/// Moves into the input what one side has more of than the other.
Axis evenly_padded(Axis axis) {
  const int64_t even = std::min(axis.pad_before, axis.pad_after);
  axis.input += axis.pad_before + axis.pad_after - 2 * even;
  axis.pad_before = axis.pad_after = even;
  return axis;
}

struct Images {
  int64_t count, rows, columns, channels;

  [[nodiscard]] int64_t elements() const { return count * rows * columns * channels; }
  [[nodiscard]] int threads() const {
    return narrow(count * rows * columns * divide_up(channels, staged_channels));
  }
};

Images input_of(const Convolution& work) {
  return {work.batch, work.y.input, work.x.input, work.groups * work.group_inputs};
}

Images filter_of(const Convolution& work) {
  return {work.groups * work.group_outputs, work.y.kernel, work.x.kernel, work.group_inputs};
}

Images output_of(const Convolution& work) {
  return {work.batch, work.y.output, work.x.output, work.groups * work.group_outputs};
}

struct Placing {
  bool planar;
  int64_t top = 0;
  int64_t left = 0;
};

Enqueue stage(Elements elements, const Images& from, void* input, const Images& to, void* output,
              Placing placing) {
  narrow(to.elements());
  const auto fits = [&]<typename T>(T) { return in_packs<T>({input}, {from.channels}); };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    const auto size = [](const Images& images) {
      return typename Stage<T, N>::Size{narrow(images.rows), narrow(images.columns),
                                        narrow(images.channels)};
    };
    return launching(Stage<T, N>{to.threads(), as<T>(input), as<T>(output), size(from), size(to),
                                 narrow(placing.top), narrow(placing.left), placing.planar});
  });
}

Enqueue unstage(Elements elements, const Convolution& work, void* sums,
                const ConvolutionData& data) {
  const Images images = output_of(work);
  const auto make = [&]<int N>() {
    return launching(Unstage<float, N>{
        images.threads(), as<float>(sums), as<float>(data.bias), as<float>(data.residual),
        output_at<float>(elements, data.output), narrow(images.rows * images.columns),
        narrow(images.channels), work.activation});
  };
  return in_packs<float>({}, {images.channels}) ? make.operator()<widest<float>>()
                                                : make.operator()<1>();
}

void* after(void* address, int64_t bytes) {
  return address != nullptr ? static_cast<std::byte*>(address) + bytes : nullptr;
}

}  // namespace

bool has_uneven_padding(const Convolution& work) {
  return work.y.pad_before != work.y.pad_after || work.x.pad_before != work.x.pad_after;
}

bool has_odd_channels(const Convolution& work, Precision precision) {
  return precision != Precision::fp32 && work.groups == 1 &&
         work.group_inputs % channel_multiple != 0;
}

Staging::Staging(const Convolution& work, Form form, Elements elements)
    : work_(work), part_(work), form_(form), elements_(elements) {
  part_.batch = form.pictures;
  if (form.kind == Form::Kind::direct) return;
  part_.y = evenly_padded(work.y);
  part_.x = evenly_padded(work.x);
  const bool planar = form.kind == Form::Kind::planar;
  const bool widens = !planar && has_odd_channels(work, elements.precision);
  if (widens) part_.group_inputs = round_up(work.group_inputs, channel_multiple);

  const auto place = [&](int64_t begin, const Images& images, bool is_needed) {
    const int64_t bytes = is_needed ? images.elements() * element_bytes(elements.precision) : 0;
    return Range{begin, begin + round_up(bytes, alignment)};
  };
  filter_ = place(0, filter_of(part_), planar || widens);
  input_ = place(filter_.end, input_of(part_), true);
  sums_ = place(input_.end, output_of(part_), planar);
}

Storage Staging::storage() const {
  if (form_.kind == Form::Kind::planar) return {.planar = true};
  if (part_.batch == work_.batch) return {};
  const int64_t of_input = form_.kind == Form::Kind::direct ? input_picture_bytes() : alignment;
  return {.alignment = std::gcd(std::gcd(alignment, of_input), output_picture_bytes())};
}

Enqueue Staging::run(const ConvolutionPlan& plan, const ConvolutionData& data) const {
  return [*this, plan, data](const Queue& queue) {
    void* filter = data.filter;
    if (filter_.end > 0) {
      filter = queue.workspace;
      stage(elements_, filter_of(work_), data.filter, filter_of(part_), filter,
            {storage().planar})(queue);
    }
    for (int64_t next = 0; next < work_.batch; next += part_.batch) {
      // One plan serves every part, so the last may repeat pictures of the one before.
      const int64_t first = std::min(next, work_.batch - part_.batch);
      run_part(plan,
               {after(data.input, first * input_picture_bytes()), filter, data.bias,
                after(data.residual, first * output_picture_bytes()),
                after(data.output, first * output_picture_bytes())},
               queue);
    }
  };
}

int64_t Staging::input_picture_bytes() const {
  return input_of(work_).elements() / work_.batch * element_bytes(elements_.precision);
}

int64_t Staging::output_picture_bytes() const {
  return output_of(work_).elements() / work_.batch * element_bytes(elements_.precision);
}

void Staging::run_part(const ConvolutionPlan& plan, ConvolutionData data,
                       const Queue& queue) const {
  const bool planar = storage().planar;
  if (form_.kind != Form::Kind::direct) {
    void* copy = after(queue.workspace, input_.begin);
    stage(elements_, input_of(work_), data.input, input_of(part_), copy,
          {planar, work_.y.pad_before - part_.y.pad_before,
           work_.x.pad_before - part_.x.pad_before})(queue);
    data.input = copy;
  }
  ConvolutionData bare = data;
  if (planar) bare.output = after(queue.workspace, sums_.begin);
  plan.enqueue(queue.cudnn, bare, after(queue.workspace, sums_.end));
  if (planar) {
    unstage(elements_, part_, bare.output, data)(queue);
  } else if (!plan.tail.bias) {
    convolution_tail(elements_, part_, data)(queue);
  }
}

}  // namespace infer::cuda
