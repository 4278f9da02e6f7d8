#include "engine/ops/axes.h"

#include <numeric>

#include "engine/ops/operator.h"

namespace infer {

int64_t resolve_axis(int64_t axis, int64_t rank) {
  require(-rank <= axis && axis < rank, "there is no axis {} in a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

std::vector<bool> axis_flags(const Shape& axes, int64_t rank) {
  std::vector<bool> flags(rank);
  for (const int64_t axis : axes) {
    require(!flags[resolve_axis(axis, rank)], "axis {} is named twice", axis);
    flags[resolve_axis(axis, rank)] = true;
  }
  return flags;
}

Shape with_dimension(Shape shape, int64_t axis, int64_t length) {
  shape[axis] = length;
  return shape;
}

int64_t count_between(const Shape& shape, int64_t begin, int64_t end) {
  return element_count(std::span(shape).subspan(begin, end - begin));
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  Shape result = a.size() > b.size() ? a : b;
  const Shape& shorter = a.size() > b.size() ? b : a;
  auto dim = result.end() - std::ssize(shorter);
  for (const int64_t other : shorter) {
    require(*dim == other || *dim == 1 || other == 1, "shapes {} and {} do not broadcast",
            shape_text(a), shape_text(b));
    if (*dim == 1) *dim = other;
    ++dim;
  }
  return result;
}

Shape broadcast_strides(const Shape& from, const Shape& to) {
  require(broadcast_shape(from, to) == to, "shape {} does not broadcast to {}", shape_text(from),
          shape_text(to));
  Shape strides = dense_strides(from);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

Shape all_axes(int64_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace infer
