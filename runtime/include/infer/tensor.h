#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "infer/export.h"

namespace infer {

enum class DataType { float32, float64, int8, uint8, int32, int64, boolean };

/// NumPy's name for the type, such as "float32".
INFER_API std::string_view to_string(DataType type) noexcept;

using Shape = std::vector<std::int64_t>;

/// A dense row-major array. Copies of a tensor share its elements.
class INFER_API Tensor {
 public:
  /// Allocates a tensor of zeros.
  Tensor(DataType type, Shape shape);

  /// Wraps memory without copying it. `bytes` must be exactly as long as `shape` needs and aligned
  /// for `type`. The tensor holds on to `owner`; without one, the memory must outlive the tensor.
  Tensor(DataType type, Shape shape, std::span<std::byte> bytes,
         std::shared_ptr<const void> owner = nullptr);

  /// As above, but the tensor is read-only.
  Tensor(DataType type, Shape shape, std::span<const std::byte> bytes,
         std::shared_ptr<const void> owner = nullptr);

  /// Wraps a vector, array or span, which must outlive the tensor. Const elements stay read-only.
  template <std::ranges::borrowed_range Range>
  static Tensor borrow(Range&& elements, Shape shape) {
    const std::span span(elements);
    using Element = typename decltype(span)::element_type;
    constexpr DataType type = type_of<std::remove_const_t<Element>>();
    if constexpr (std::is_const_v<Element>) {
      return {type, std::move(shape), std::span<const std::byte>(std::as_bytes(span))};
    } else {
      return {type, std::move(shape), std::span<std::byte>(std::as_writable_bytes(span))};
    }
  }

  /// Reads a NumPy .npy file or a serialised ONNX TensorProto (.pb), told apart by content.
  static Tensor load(const std::filesystem::path& path);

  /// Encodes the tensor as the contents of a NumPy .npy file.
  [[nodiscard]] std::string to_npy() const;
  /// Writes a NumPy .npy file. An existing file is replaced atomically.
  void save(const std::filesystem::path& path) const;

  [[nodiscard]] DataType type() const noexcept { return type_; }
  [[nodiscard]] const Shape& shape() const noexcept { return shape_; }
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return bytes_; }

  /// Throws if the tensor is read-only.
  [[nodiscard]] std::span<std::byte> mutable_bytes();

  /// The elements. Throws unless `T` is the tensor's type.
  template <typename T>
  [[nodiscard]] std::span<const T> values() const {
    expect(type_of<T>());
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  template <typename T>
  [[nodiscard]] std::span<T> mutable_values() {
    expect(type_of<T>());
    return {reinterpret_cast<T*>(mutable_bytes().data()), bytes_.size() / sizeof(T)};
  }

 private:
  template <typename T>
  static consteval DataType type_of() {
    if (std::is_same_v<T, float>) return DataType::float32;
    if (std::is_same_v<T, double>) return DataType::float64;
    if (std::is_same_v<T, std::int8_t>) return DataType::int8;
    if (std::is_same_v<T, std::uint8_t>) return DataType::uint8;
    if (std::is_same_v<T, std::int32_t>) return DataType::int32;
    if (std::is_same_v<T, std::int64_t>) return DataType::int64;
    if (std::is_same_v<T, bool>) return DataType::boolean;
    throw std::invalid_argument("not an element type");  // A compile error: this is consteval.
  }

  void expect(DataType type) const;
  friend Tensor reshaped(const Tensor& tensor, Shape shape);
  friend Tensor unshared(Tensor tensor);

  DataType type_;
  Shape shape_;
  std::span<const std::byte> bytes_;
  std::byte* writable_ = nullptr;
  std::shared_ptr<const void> owner_;
};

}  // namespace infer
