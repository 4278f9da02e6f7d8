#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/arithmetic.h"
#include "infer/tensor.h"

namespace infer {

inline constexpr std::size_t max_rank = 8;

/// Far beyond any real tensor, and small enough that byte offsets never overflow.
inline constexpr int64_t max_elements = int64_t{1} << 40;

/// The product of `dims`. Throws for a negative dimension, and past `max_rank` or `max_elements`.
int64_t element_count(std::span<const int64_t> dims);

/// The distance between neighbours along each axis of a dense row-major array.
Shape dense_strides(const Shape& shape);

/// Axis `i` of the result is axis `order[i]` of `dims`.
Shape permuted(const Shape& dims, std::span<const int64_t> order);

/// "[1, 3, 224, 224]", with "?" for a free dimension.
std::string shape_text(std::span<const int64_t> dims);

}  // namespace infer
