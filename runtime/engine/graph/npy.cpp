#include "engine/graph/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "base/file.h"
#include "engine/graph/half.h"

namespace infer {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

struct TypeCode {
  DataType type;
  std::string_view code;
};

constexpr auto type_codes = std::to_array<TypeCode>({{DataType::float32, "f4"},
                                                     {DataType::float64, "f8"},
                                                     {DataType::int8, "i1"},
                                                     {DataType::uint8, "u1"},
                                                     {DataType::int32, "i4"},
                                                     {DataType::int64, "i8"},
                                                     {DataType::boolean, "b1"}});

void expect(bool condition) {
  if (!condition) fail(ErrorCode::bad_input, "the .npy header is truncated or damaged");
}

/// The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t start = header.find_first_not_of(" :", header.find(key) + key.size());
  expect(header.find(key) != std::string_view::npos && start != std::string_view::npos);
  return header.substr(start);
}

std::string_view enclosed(std::string_view text, char open, char close) {
  const std::size_t end = text.find(close, 1);
  expect(text.starts_with(open) && end != std::string_view::npos);
  return text.substr(1, end - 1);
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  for (std::size_t at = 0; (at = text.find_first_not_of(" ,L", at)) != std::string_view::npos;) {
    const auto [end, error] =
        std::from_chars(text.data() + at, text.data() + text.size(), shape.emplace_back());
    expect(error == std::errc{});
    at = end - text.data();
  }
  return shape;
}

/// Copies elements of `size` bytes whose first axis varies fastest into row-major order.
void copy_from_fortran(const std::byte* source, const Shape& shape, int64_t size,
                       std::span<std::byte> target) {
  const Shape strides = dense_strides(shape);
  for (int64_t index = 0; index < std::ssize(target) / size; ++index) {
    int64_t position = 0;
    int64_t rest = index;
    for (std::size_t axis = 0; axis < strides.size(); rest /= shape[axis++]) {
      position += rest % shape[axis] * strides[axis];
    }
    std::copy_n(source + index * size, size, &target[position * size]);
  }
}

}  // namespace

bool is_npy(std::string_view file) { return file.starts_with(magic); }

Tensor parse_npy(std::string_view file) {
  expect(file.size() >= 12);
  const std::size_t start = file[6] == 1 ? 10 : 12;  // The header's length takes two bytes or four.
  std::size_t length = 0;
  for (std::size_t i = start; i-- > 8;) length = length * 256 + static_cast<unsigned char>(file[i]);
  expect(length <= file.size() - start);
  const std::string_view header = file.substr(start, length);
  const std::span<const std::byte> data = as_bytes(file.substr(start + length));

  const std::string_view descr = enclosed(after_key(header, "'descr'"), '\'', '\'');
  expect(!descr.empty());
  const bool is_half = descr.substr(1) == "f2";
  const auto* known =
      std::ranges::find(type_codes, is_half ? "f4" : descr.substr(1), &TypeCode::code);
  if (known == type_codes.end()) {
    fail(ErrorCode::bad_input, "the NumPy type '{}' is not supported", descr);
  }
  const TensorType type{known->type, parse_shape(enclosed(after_key(header, "'shape'"), '(', ')'))};
  const int64_t size = is_half ? 2 : element_size(type.element);
  if (std::ssize(data) != type.count() * size) {
    fail(ErrorCode::bad_input, "{} takes {} bytes, but the file holds {}", type.text(),
         type.count() * size, data.size());
  }

  Tensor tensor(type.element, type.shape);
  std::vector<std::byte> halves(is_half ? data.size() : 0);
  const std::span<std::byte> bytes = is_half ? halves : tensor.mutable_bytes();
  if (after_key(header, "'fortran_order'").starts_with("True")) {
    copy_from_fortran(data.data(), type.shape, size, bytes);
  } else {
    std::ranges::copy(data, bytes.begin());
  }
  for (auto element = bytes.begin(); descr[0] == '>' && element != bytes.end(); element += size) {
    std::reverse(element, element + size);
  }
  if (is_half) widen_halves(halves, tensor.mutable_values<float>().data());
  normalize_booleans(tensor);
  return tensor;
}

std::string npy_header(const TensorType& type) {
  std::string dict = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 element_size(type.element) == 1 ? '|' : '<',
                                 std::ranges::find(type_codes, type.element, &TypeCode::type)->code,
                                 fmt::join(type.shape, ", "), type.shape.size() == 1 ? "," : "");
  constexpr int64_t prefix = 10;
  dict.resize(round_up(prefix + std::ssize(dict) + 1, 64) - prefix - 1, ' ');
  dict += '\n';
  return std::string(magic) + '\1' + '\0' + static_cast<char>(dict.size() % 256) +
         static_cast<char>(dict.size() / 256) + dict;
}

}  // namespace infer
