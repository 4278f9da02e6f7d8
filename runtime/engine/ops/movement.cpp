// Operators that move elements without changing them.
#include <algorithm>
#include <numeric>

#include "engine/ops/axes.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

template <typename T>
Evaluation evaluation(const Rearrangement& work) {
  return [work](const Operands& data) {
    if (work.fill) std::fill_n(data.out<T>(), work.fill_count, work.fill->values<T>()[0]);
    for (const Rearrangement::Copy& copy : work.copies) {
      const T* input = data.in<T>(copy.input);
      T* output = data.out<T>(copy.output);
      const auto [from, to] = copy.loop.row().strides;
      copy.loop.for_each_run({0, copy.loop.count()}, [&](const auto& at, int64_t length) {
        if (to == 1 && from == 1) {
          std::copy_n(input + at[0], length, output + at[1]);
        } else if (to == 1 && from == 0) {
          std::fill_n(output + at[1], length, input[at[0]]);
        } else {
          for (int64_t i = 0; i < length; ++i) output[at[1] + i * to] = input[at[0] + i * from];
        }
      });
    }
  };
}

/// An output of `shape` that is the input read with `strides` from `start`.
Binding read_strided(const Call& call, const Shape& shape, const Shape& strides, int64_t start) {
  return rearrange(call, {shape}, {{{{shape, {strides, dense_strides(shape)}, {start, 0}}}}});
}

Binding read_permuted(const Call& call, const Shape& order) {
  return read_strided(call, permuted(call.shape(), order),
                      permuted(dense_strides(call.shape()), order), 0);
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

}  // namespace

Binding rearrange(const Call& call, const std::vector<Shape>& shapes, const Rearrangement& work) {
  const DataType element = call.type().element;
  std::vector<TensorType> outputs;
  outputs.reserve(shapes.size());
  for (const Shape& shape : shapes) outputs.push_back({element, shape, call.type().quantization});
  return {outputs, element == DataType::float32 || call.type().quantization ? Work(work) : Plain{},
          visit_element(element, [&]<typename T>(T) { return evaluation<T>(work); })};
}

Shape transpose_order(const Call& call) {
  const Shape axes = all_axes(call.rank());
  Shape order = call.node.attribute("perm", Shape(axes.rbegin(), axes.rend()));
  require(std::ranges::is_permutation(order, axes), "perm does not permute {} axes", axes.size());
  return order;
}

Binding transpose(const Call& call) { return read_permuted(call, transpose_order(call)); }

Binding swap_last_axes(const Call& call) {
  Shape order = all_axes(call.rank());
  if (order.size() > 1) std::swap(order.back(), order[order.size() - 2]);
  return read_permuted(call, order);
}

Binding concat(const Call& call) {
  const int64_t axis = call.axis(1);
  Shape output = with_dimension(call.shape(), axis, 0);
  for (std::size_t i = 0; i < call.node.inputs.size(); ++i) {
    require(call.type(i).element == call.type().element && call.rank(i) == call.rank() &&
                with_dimension(call.shape(i), axis, output[axis]) == output,
            "{} and {} cannot be joined along axis {}", call.type().text(), call.type(i).text(),
            axis);
    output[axis] += call.shape(i)[axis];
    element_count(output);  // Throws before the sum could overflow.
  }

  const Shape strides =
      dense_strides(with_dimension(output, call.rank() - 1, call.output_pitch(output.back())));
  Rearrangement work;
  int64_t position = 0;
  for (std::size_t i = 0; i < call.node.inputs.size(); ++i) {
    const Shape& part = call.shape(i);
    if (!call.graph.values[call.node.inputs[i]].home) {  // A part with a home is already in place.
      work.copies.push_back(
          {{part, {dense_strides(part), strides}, {0, position * strides[axis]}}, i});
    }
    position += part[axis];
  }
  return rearrange(call, {output}, work);
}

Binding split(const Call& call) {
  const int64_t axis = call.axis(0);
  const int64_t dim = call.shape()[axis];
  const int64_t parts = std::ssize(call.node.outputs);
  require(call.node.attribute("num_outputs", parts) == parts, "num_outputs must be {}", parts);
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
  axis_flags(axes, call.rank());  // Throws if an axis is named twice.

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

Binding tile(const Call& call) {
  const Shape repeats = call.integers(1);
  require(std::ssize(repeats) == call.rank(), "there must be one repeat for each axis");
  const Shape dense = dense_strides(call.shape());
  Shape output;
  Shape walk;
  Shape strides;
  const auto step = [&](int64_t length, int64_t stride) {
    if (length == 1) return;
    walk.push_back(length);
    strides.push_back(stride);
  };
  for (int64_t axis = 0; axis < call.rank(); ++axis) {
    output.push_back(element_count({{repeats[axis], call.shape()[axis]}}));
    step(repeats[axis], 0);
    step(call.shape()[axis], dense[axis]);
  }
  return rearrange(call, {output}, {{{{walk, {strides, dense_strides(walk)}}}}});
}

}  // namespace infer::ops
