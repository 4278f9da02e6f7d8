#include "base/shape.h"

#include <algorithm>

#include "base/error.h"

namespace infer {

int64_t element_count(std::span<const int64_t> dims) {
  if (dims.size() > max_rank) {
    fail(ErrorCode::limit_exceeded, "a shape has {} axes; the limit is {}", dims.size(), max_rank);
  }
  // Zero dimensions count as 1 here, so that the strides of an empty tensor are bounded too.
  int64_t count = 1;
  for (const int64_t dim : dims) {
    if (dim < 0) fail(ErrorCode::bad_argument, "a shape has the negative dimension {}", dim);
    if (dim > max_elements / count) {
      fail(ErrorCode::limit_exceeded, "the shape {} is past the limit of 2^40 elements",
           shape_text(dims));
    }
    count *= std::max<int64_t>(dim, 1);
  }
  return std::ranges::count(dims, 0) > 0 ? 0 : count;
}

Shape dense_strides(const Shape& shape) {
  element_count(shape);  // Throws before a stride could overflow.
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

Shape permuted(const Shape& dims, std::span<const int64_t> order) {
  Shape result;
  for (const int64_t axis : order) result.push_back(dims[axis]);
  return result;
}

std::string shape_text(std::span<const int64_t> dims) {
  std::string text;
  for (const int64_t dim : dims) {
    if (!text.empty()) text += ", ";
    text += dim == -1 ? "?" : std::to_string(dim);
  }
  return "[" + text + "]";
}

}  // namespace infer
