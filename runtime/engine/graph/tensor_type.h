#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/shape.h"
#include "engine/graph/quantization.h"
#include "infer/tensor.h"

namespace infer {

/// Calls `visitor` with a zero of the C++ type behind `type`.
template <typename Visitor>
decltype(auto) visit_element(DataType type, Visitor&& visitor) {
  switch (type) {
    case DataType::float64: return visitor(double{});
    case DataType::int8: return visitor(std::int8_t{});
    case DataType::uint8: return visitor(std::uint8_t{});
    case DataType::int32: return visitor(std::int32_t{});
    case DataType::int64: return visitor(std::int64_t{});
    case DataType::boolean: return visitor(bool{});
    case DataType::float32: break;
  }
  return visitor(float{});
}

inline int64_t element_size(DataType type) {
  return visit_element(type, [](auto zero) { return int64_t{sizeof zero}; });
}

/// Per-channel quantisation of int8 weights: a scale for each position along `axis`.
struct AxisScales {
  int64_t axis = 0;
  std::vector<float> values;
  std::vector<float> zeros{};  ///< The zero point at each position. Empty if they are all 0.

  [[nodiscard]] float real(std::int8_t level, int64_t position) const {
    return (static_cast<float>(level) - (zeros.empty() ? 0 : zeros[position])) * values[position];
  }
  bool operator==(const AxisScales&) const = default;
};

struct TensorType {
  DataType element = DataType::float32;
  Shape shape;
  /// Set if the elements are uint8 that stand for real numbers.
  std::optional<Quantization> quantization{};
  /// Set if the elements are a layer's int8 weights. The axis is that of its output channels.
  std::optional<AxisScales> scales{};

  [[nodiscard]] int64_t count() const { return element_count(shape); }
  [[nodiscard]] int64_t bytes() const { return count() * element_size(element); }
  /// "float32[1, 1000]".
  [[nodiscard]] std::string text() const {
    return std::string(to_string(element)) + shape_text(shape);
  }
  bool operator==(const TensorType&) const = default;
};

inline std::string types_text(std::span<const TensorType> types) {
  std::string text;
  for (const TensorType& type : types) text.append(text.empty() ? "" : ", ").append(type.text());
  return text;
}

inline TensorType type_of(const Tensor& tensor) { return {tensor.type(), tensor.shape()}; }

inline std::vector<TensorType> types_of(std::span<const Tensor> tensors) {
  std::vector<TensorType> types;
  for (const Tensor& tensor : tensors) types.push_back(type_of(tensor));
  return types;
}

/// Tensors of zeros.
inline std::vector<Tensor> tensors_of(std::span<const TensorType> types) {
  std::vector<Tensor> tensors;
  for (const TensorType& type : types) tensors.emplace_back(type.element, type.shape);
  return tensors;
}

inline bool has_type(const Tensor& tensor, const TensorType& type) {
  return tensor.type() == type.element && tensor.shape() == type.shape;
}

/// A tensor that owns a copy of `elements`.
template <typename T>
Tensor make_tensor(const std::vector<T>& elements, const Shape& shape) {
  Tensor tensor(Tensor::borrow(elements, shape).type(), shape);
  std::ranges::copy(elements, tensor.mutable_values<T>().begin());
  return tensor;
}

template <typename T>
Tensor make_vector(const std::vector<T>& elements) {
  return make_tensor(elements, {std::ssize(elements)});
}

/// The same elements under another shape.
Tensor reshaped(const Tensor& tensor, Shape shape);

/// Returns `tensor` itself if it is writable and the sole owner of its memory, or else a copy.
Tensor unshared(Tensor tensor);

/// Clamps the bytes of a bool tensor that was read from a file to 0 or 1, as C++ requires.
void normalize_booleans(Tensor& tensor);

}  // namespace infer
