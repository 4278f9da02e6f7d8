#include "engine/cuda/staging.h"

#include <numeric>

#include "engine/cuda/launches.h"
#include "engine/cuda/launching.h"

namespace infer::cuda {
namespace {

constexpr int64_t channel_multiple = 4;

/// Makes the padding equal on both sides, by counting the excess as part of the input.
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
    narrow(elements());
    return narrow(count * rows * columns * divide_up(channels, staged_channels));
  }
};

Images input_of(const Convolution& work) {
  return {work.batch, work.y.input, work.x.input, work.groups * work.group_inputs};
}

Images output_of(const Convolution& work) {
  return {work.batch, work.y.output, work.x.output, work.groups * work.group_outputs};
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

Staging::Staging(const Convolution& work, const ConvolutionData& data, Form form, Elements elements)
    : work_(work), data_(data), part_(work), form_(form), elements_(elements) {
  part_.batch = form.pictures;
  if (form.kind == Form::Kind::direct) return;
  part_.y = evenly_padded(work.y);
  part_.x = evenly_padded(work.x);
  const bool planar = form.kind == Form::Kind::planar;
  if (!planar && has_odd_channels(work, elements.precision)) {
    part_.group_inputs = round_up(work.group_inputs, channel_multiple);
  }
  part_.input_pitch = part_.groups * part_.group_inputs;

  const auto place = [&](int64_t begin, int64_t count) {
    return Range{begin, begin + round_up(count * element_bytes(elements.precision), alignment)};
  };
  input_ = place(0, input_of(part_).elements());
  sums_ = place(input_.end, planar ? output_of(part_).elements() : 0);
}

Storage Staging::storage() const {
  if (form_.kind == Form::Kind::planar) return {.planar = true};
  Storage storage;
  // An alignment that the first two pictures share holds for all pictures.
  for (const int64_t first : {0, part_.batch < work_.batch ? 1 : 0}) {
    const ConvolutionData data = from_picture(first);
    for (const void* address :
         {form_.kind == Form::Kind::direct ? data.input : nullptr, data.residual, data.output}) {
      storage.alignment = std::min(storage.alignment, alignment_of_address(address));
    }
  }
  return storage;
}

Transposition Staging::filter_order() const {
  if (form_.kind == Form::Kind::planar) return {};
  return {work_.group_inputs, work_.y.kernel * work_.x.kernel,
          part_.group_inputs - work_.group_inputs};
}

Launches Staging::launches(const ConvolutionPlan& plan, void* filter) const {
  Launches all;
  for (int64_t next = 0; next < work_.batch; next += part_.batch) {
    // All parts share one plan and one size, so the last part may overlap the one before it.
    ConvolutionData data = from_picture(std::min(next, work_.batch - part_.batch));
    data.filter = filter;
    all = std::move(all) + launches_of_part(plan, data);
  }
  return all;
}

ConvolutionData Staging::from_picture(int64_t first) const {
  const int64_t bytes = first * element_bytes(elements_.precision);
  const int64_t output_pixels = work_.y.output * work_.x.output;
  return {.input = after(data_.input, bytes * work_.y.input * work_.x.input * work_.input_pitch),
          .bias = data_.bias,
          .residual = after(data_.residual, bytes * output_pixels * work_.residual_pitch),
          .output = after(data_.output, bytes * output_pixels * work_.output_pitch)};
}

Launches Staging::launches_of_part(const ConvolutionPlan& plan, const ConvolutionData& data) const {
  const Launches convolve{{[plan, data, kind = form_.kind, sums = sums_](const Queue& queue) {
    ConvolutionData placed = data;
    if (kind != Form::Kind::direct) placed.input = queue.workspace;
    if (kind == Form::Kind::planar) placed.output = after(queue.workspace, sums.begin);
    plan.enqueue(queue.cudnn, placed, after(queue.workspace, sums.end));
  }}};
  const Launches head = form_.kind != Form::Kind::direct ? stage(data.input) : Launches{};
  if (form_.kind == Form::Kind::planar) return head + convolve + unstage(data);
  return head + convolve + (plan.tail.bias ? Launches{} : convolution_tail(elements_, part_, data));
}

Launches Staging::stage(void* input) const {
  const Images from = input_of(work_);
  const Images to = input_of(part_);
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({input}, {from.channels, work_.input_pitch});
  };
  const auto make = [&]<typename T, int N>() {
    using Body = Stage<T, N>;
    const auto size = [](const Images& images) {
      return
          typename Body::Size{narrow(images.rows), narrow(images.columns), narrow(images.channels)};
    };
    return launching(
        Body{to.threads(), as<T>(input), nullptr, size(from), size(to), narrow(work_.input_pitch),
             narrow(work_.y.pad_before - part_.y.pad_before),
             narrow(work_.x.pad_before - part_.x.pad_before), form_.kind == Form::Kind::planar},
        [](Body& body, const Queue& queue) { body.output = as<T>(queue.workspace); });
  };
  return assisting("Copy for cuDNN", "stage.cuda", widest_kernel(elements_, fits, make));
}

Launches Staging::unstage(const ConvolutionData& data) const {
  const Images images = output_of(part_);
  const auto make = [&]<int N>() {
    return launching(
        Unstage<float, N>{images.threads(), nullptr, as<float>(data.bias), as<float>(data.residual),
                          output_at<float>(elements_, data.output),
                          narrow(images.rows * images.columns), narrow(images.channels),
                          narrow(work_.output_pitch), narrow(work_.residual_pitch),
                          work_.activation},
        [offset = sums_.begin](auto& body, const Queue& queue) {
          body.input = as<float>(after(queue.workspace, offset));
        });
  };
  const bool fits = in_packs<float>(
      {data.residual, data.output},
      {images.channels, work_.output_pitch, data.residual != nullptr ? work_.residual_pitch : 0});
  return assisting("Copy from cuDNN", "unstage.cuda",
                   fits ? make.operator()<widest<float>>() : make.operator()<1>());
}

}  // namespace infer::cuda
