// ONNX's rules for naming axes and for broadcasting. All throw bad_model when a rule is broken.
#pragma once

#include <vector>

#include "base/shape.h"

namespace infer {

/// Turns a negative `axis`, which ONNX counts from the back, into an index from the front.
int64_t resolve_axis(int64_t axis, int64_t rank);

/// One flag for each of `rank` axes, set for those in `axes`.
std::vector<bool> axis_flags(const Shape& axes, int64_t rank);

Shape with_dimension(Shape shape, int64_t axis, int64_t length);

/// The product of the dimensions from `begin` up to `end`.
int64_t count_between(const Shape& shape, int64_t begin, int64_t end);

Shape broadcast_shape(const Shape& a, const Shape& b);

/// The strides that read a dense array of shape `from` as if it had shape `to`.
Shape broadcast_strides(const Shape& from, const Shape& to);

/// 0, 1, ..., rank - 1.
Shape all_axes(int64_t rank);

}  // namespace infer
