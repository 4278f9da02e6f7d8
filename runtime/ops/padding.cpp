#include <algorithm>

#include "ops/axes.h"
#include "ops/families.h"

namespace infer::ops {
namespace {

/// The input position that a padded `position` shows, in a mode other than "constant".
int64_t mirrored(const std::string& mode, int64_t position, int64_t dim) {
  const auto modulo = [](int64_t a, int64_t b) { return (a % b + b) % b; };
  if (mode == "wrap") return modulo(position, dim);
  if (mode == "edge" || dim == 1) return std::clamp<int64_t>(position, 0, dim - 1);
  return dim - 1 - std::abs(modulo(position, 2 * (dim - 1)) - (dim - 1));
}

Binding pad_from_input(const Call& call, const std::string& mode, const Shape& before,
                       const Shape& output) {
  if (mode != "reflect" && mode != "edge" && mode != "wrap") refuse("the mode '{}'", mode);
  require(call.type().count() > 0 || element_count(output) == 0, "there is nothing to pad with");
  const auto evaluate = [=, shape = call.shape(), strides = dense_strides(call.shape()),
                         count = element_count(output),
                         size = element_size(call.type().element)](const Operands& data) {
    for (int64_t index = 0; index < count; ++index) {
      int64_t source = 0;
      int64_t rest = index;
      for (std::size_t axis = shape.size(); axis-- > 0; rest /= output[axis]) {
        source += mirrored(mode, rest % output[axis] - before[axis], shape[axis]) * strides[axis];
      }
      std::copy_n(data.in<std::byte>() + source * size, size, data.out<std::byte>() + index * size);
    }
  };
  return {{{call.type().element, output}}, Plain{}, evaluate};
}

}  // namespace

Shape pad_amounts(const Call& call) {
  const Shape given = call.integers(1);
  const Shape axes = call.has(3) ? call.integers(3) : all_axes(call.rank());
  require(given.size() == 2 * axes.size(), "pads must have two values for each of {} axes",
          axes.size());
  Shape amounts(2 * call.rank(), 0);
  for (std::size_t i = 0; i < given.size(); ++i) {
    const int64_t axis = resolve_axis(axes[i % axes.size()], call.rank());
    require(given[i] >= -call.shape()[axis] && given[i] <= max_elements, "pads cannot hold {}",
            given[i]);
    amounts[i < axes.size() ? axis : call.rank() + axis] = given[i];
  }
  return amounts;
}

// A negative amount crops.
Binding pad(const Call& call) {
  const Shape amounts = pad_amounts(call);
  const Shape before(amounts.begin(), amounts.begin() + call.rank());
  const Shape after(amounts.begin() + call.rank(), amounts.end());
  Shape output = call.shape();
  for (int64_t axis = 0; axis < call.rank(); ++axis) output[axis] += before[axis] + after[axis];
  const auto mode = call.node.attribute<std::string>("mode", "constant");
  if (mode != "constant") return pad_from_input(call, mode, before, output);

  const Shape input_strides = dense_strides(call.shape());
  const Shape output_strides = dense_strides(output);
  Shape kept = call.shape();
  StridedLoop<2>::Offsets start{};
  for (int64_t axis = 0; axis < call.rank(); ++axis) {
    const int64_t cropped = std::max<int64_t>(-before[axis], 0);
    kept[axis] = std::max<int64_t>(kept[axis] - cropped - std::max<int64_t>(-after[axis], 0), 0);
    start[0] += cropped * input_strides[axis];
    start[1] += std::max<int64_t>(before[axis], 0) * output_strides[axis];
  }
  const Tensor fill = call.has(2) ? call.constant(2) : Tensor(call.type().element, {});
  require(fill.type() == call.type().element && element_count(fill.shape()) == 1,
          "the padding must be one value of the input's type");
  return rearrange(
      call, {output},
      {{{{kept, {input_strides, output_strides}, start}}}, fill, element_count(output)});
}

}  // namespace infer::ops
