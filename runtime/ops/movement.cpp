// Operators that move elements without changing them.
#include <algorithm>
#include <numeric>

#include "ops/axes.h"
#include "ops/families.h"

namespace infer::ops {
namespace {

template <typename T>
Evaluation evaluation(const Rearrangement& work) {
  return [work](const Operands& data) {
    if (work.fill) std::fill_n(data.out<T>(), work.fill_count, work.fill->values<T>()[0]);
    for (const Rearrangement::Copy& copy : work.copies) {
      const T* input = data.in<T>(copy.input);
      T* output = data.out<T>(copy.output);
      copy.loop.for_each([&](const auto& at) { output[at[1]] = input[at[0]]; });
    }
  };
}

Binding rearrange(const Call& call, const std::vector<Shape>& shapes, const Rearrangement& work) {
  const DataType element = call.type().element;
  std::vector<TensorType> outputs;
  outputs.reserve(shapes.size());
  for (const Shape& shape : shapes) outputs.push_back({element, shape});
  return {outputs, element == DataType::float32 ? Work(work) : Plain{},
          visit_element(element, [&]<typename T>(T) { return evaluation<T>(work); })};
}

/// An output of `shape` that is the input read with `strides` from `start`.
Binding read_strided(const Call& call, const Shape& shape, const Shape& strides, int64_t start) {
  return rearrange(call, {shape}, {{{{shape, {strides, dense_strides(shape)}, {start, 0}}}}});
}

Shape with_dimension(Shape shape, int64_t axis, int64_t length) {
  shape[axis] = length;
  return shape;
}

/// The part of one axis that a Slice takes.
struct Selection {
  int64_t start;
  int64_t length;
};

Selection select(int64_t dim, int64_t start, int64_t end, int64_t step) {
  if (dim == 0) return {0, 0};
  if (start < 0) start += dim;
  if (end < 0) end += dim;
  const int64_t last = step > 0 ? dim : dim - 1;
  start = std::clamp<int64_t>(start, 0, last);
  end = std::clamp<int64_t>(end, step > 0 ? 0 : -1, last);
  const int64_t distance = step > 0 ? end - start : start - end;
  return {start, distance > 0 ? divide_up(distance, std::abs(step)) : 0};
}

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

Shape transpose_order(const Call& call) {
  const Shape axes = all_axes(call.rank());
  Shape order = call.node.attribute("perm", Shape(axes.rbegin(), axes.rend()));
  require(std::ranges::is_permutation(order, axes), "perm does not permute {} axes", axes.size());
  return order;
}

Binding transpose(const Call& call) {
  const Shape order = transpose_order(call);
  return read_strided(call, permuted(call.shape(), order),
                      permuted(dense_strides(call.shape()), order), 0);
}

Binding concat(const Call& call) {
  const int64_t axis = resolve_axis(call.node.attribute<int64_t>("axis", 1), call.rank());
  Shape output = with_dimension(call.shape(), axis, 0);
  for (std::size_t i = 0; i < call.node.inputs.size(); ++i) {
    require(call.type(i).element == call.type().element && call.rank(i) == call.rank() &&
                with_dimension(call.shape(i), axis, output[axis]) == output,
            "{} and {} cannot be joined along axis {}", call.type().text(), call.type(i).text(),
            axis);
    output[axis] += call.shape(i)[axis];
  }

  const ValueId joined = call.node.outputs[0];
  const Shape strides =
      dense_strides(with_dimension(output, call.rank() - 1, call.output_pitch(output.back())));
  Rearrangement work;
  int64_t position = 0;
  for (std::size_t i = 0; i < call.node.inputs.size(); ++i) {
    const Shape& part = call.shape(i);
    const auto& home = call.graph.values[call.node.inputs[i]].home;
    if (!home || home->parent != joined) {
      work.copies.push_back(
          {{part, {dense_strides(part), strides}, {0, position * strides[axis]}}, i});
    }
    position += part[axis];
  }
  return rearrange(call, {output}, work);
}

Binding split(const Call& call) {
  const int64_t axis = resolve_axis(call.node.attribute<int64_t>("axis", 0), call.rank());
  const int64_t dim = call.shape()[axis];
  const int64_t parts = std::ssize(call.node.outputs);
  Shape lengths(parts, divide_up(dim, parts));
  lengths.back() = dim - (parts - 1) * lengths.front();
  if (call.has(1)) lengths = call.integers(1);
  require(std::ssize(lengths) == parts &&
              std::ranges::all_of(lengths, [&](int64_t n) { return n >= 0 && n <= dim; }) &&
              std::reduce(lengths.begin(), lengths.end()) == dim,
          "the lengths do not split {} into {} parts", dim, parts);

  const Shape strides = dense_strides(call.shape());
  std::vector<Shape> shapes;
  Rearrangement work;
  int64_t position = 0;
  for (const int64_t length : lengths) {
    const Shape part = with_dimension(call.shape(), axis, length);
    work.copies.push_back(
        {{part, {strides, dense_strides(part)}, {position * strides[axis], 0}}, 0, shapes.size()});
    shapes.push_back(part);
    position += length;
  }
  return rearrange(call, shapes, work);
}

Binding slice(const Call& call) {
  const Shape starts = call.integers(1);
  const Shape ends = call.integers(2);
  const Shape axes = call.has(3) ? call.integers(3) : all_axes(std::ssize(starts));
  const Shape steps = call.has(4) ? call.integers(4) : Shape(starts.size(), 1);
  require(
      ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
      "starts, ends, axes and steps differ in length");
  axis_flags(axes, call.rank());  // Throws if one is named twice.

  Shape shape = call.shape();
  Shape strides = dense_strides(shape);
  int64_t start = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    require(steps[i] != 0, "a step cannot be 0");
    const int64_t axis = resolve_axis(axes[i], call.rank());
    const int64_t step = std::clamp(steps[i], -shape[axis] - 1, shape[axis] + 1);
    const Selection taken = select(shape[axis], starts[i], ends[i], step);
    start += taken.start * strides[axis];
    shape[axis] = taken.length;
    strides[axis] *= step;
  }
  return read_strided(call, shape, strides, start);
}

Binding expand(const Call& call) {
  const Shape shape = broadcast_shape(call.shape(), call.integers(1));
  return read_strided(call, shape, broadcast_strides(call.shape(), shape), 0);
}

Binding gather(const Call& call) {
  const Shape& input = call.shape();
  const int64_t axis = resolve_axis(call.node.attribute<int64_t>("axis", 0), call.rank());
  const Shape indices = call.integers(1);
  Shape output(input.begin(), input.begin() + axis);
  output.insert(output.end(), call.shape(1).begin(), call.shape(1).end());
  output.insert(output.end(), input.begin() + axis + 1, input.end());

  const Shape input_strides = dense_strides(input);
  const Shape output_strides = dense_strides(with_dimension(input, axis, std::ssize(indices)));
  Rearrangement work;
  for (const int64_t index : indices) {
    require(-input[axis] <= index && index < input[axis], "index {} is outside an axis of {}",
            index, input[axis]);
    const int64_t from = (index < 0 ? index + input[axis] : index) * input_strides[axis];
    const int64_t to = std::ssize(work.copies) * output_strides[axis];
    work.copies.push_back(
        {{with_dimension(input, axis, 1), {input_strides, output_strides}, {from, to}}});
  }
  return rearrange(call, {output}, work);
}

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
