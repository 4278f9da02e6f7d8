#include "engine/onnx/tensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "engine/graph/float8.h"
#include "engine/graph/half.h"
#include "engine/onnx/decoder.h"
#include "engine/onnx/model_file.h"
#include "engine/ops/operator.h"

namespace infer {
namespace {

std::optional<DataType> element_of(const proto::Tensor& stored) {
  if (is_wide_integer(stored.data_type)) return DataType::int32;
  if (Float8::from_onnx(stored.data_type)) return DataType::float32;
  return data_type_from_onnx(stored.data_type);
}

/// The tensor's size in a file, or 0 if its type is not supported.
int64_t stored_bytes(const proto::Tensor& stored) {
  const auto element = element_of(stored);
  if (!element) return 0;
  if (Float8::from_onnx(stored.data_type)) return element_count(stored.dims);
  const bool is_widened = is_narrow_real(stored.data_type) || is_wide_integer(stored.data_type);
  return element_count(stored.dims) * (is_widened ? 2 : element_size(*element));
}

void require_count(int64_t given, const TensorType& type) {
  require(given == type.count(), "{} has {} elements, but {} are given", type.text(), type.count(),
          given);
}

template <typename Field>
Tensor copy_field(const Field& field, const TensorType& type) {
  require_count(std::ssize(field), type);
  Tensor tensor(type.element, type.shape);
  visit_element(type.element, [&]<typename T>(T) {
    std::ranges::transform(field, tensor.mutable_values<T>().begin(),
                           [](auto value) { return static_cast<T>(value); });
  });
  return tensor;
}

Tensor copy_typed_field(const proto::Tensor& stored, const TensorType& type) {
  switch (type.element) {
    case DataType::float32: return copy_field(stored.floats, type);
    case DataType::float64: return copy_field(stored.doubles, type);
    default: return copy_field(stored.integers, type);
  }
}

}  // namespace

std::optional<DataType> data_type_from_onnx(int64_t number) {
  switch (number) {
    case proto::float16:
    case proto::bfloat16:
    case 1: return DataType::float32;
    case 2: return DataType::uint8;
    case 3: return DataType::int8;
    case 6: return DataType::int32;
    case 7: return DataType::int64;
    case 9: return DataType::boolean;
    case 11: return DataType::float64;
    default: return std::nullopt;
  }
}

bool is_narrow_real(int64_t number) {
  return number == proto::float16 || number == proto::bfloat16;
}

bool is_wide_integer(int64_t number) { return number == proto::int16 || number == proto::uint16; }

bool is_only_for_levels(int64_t number) {
  return is_wide_integer(number) || Float8::from_onnx(number);
}

std::string onnx_type_name(int64_t number) {
  // clang-format off
  constexpr auto names = std::to_array<std::string_view>({
      "undefined", "float", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool",
      "float16", "double", "uint32", "uint64", "complex64", "complex128", "bfloat16",
      "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4", "int4",
      "float4e2m1", "float8e8m0", "uint2", "int2", "float6e2m3", "float6e3m2"});
  // clang-format on
  if (number < 0 || number >= std::ssize(names)) return fmt::format("ONNX type {}", number);
  return std::string(names[number]);
}

Tensor as_tensor(const Attribute& attribute) {
  return std::visit(
      []<typename T>(const T& value) -> Tensor {
        if constexpr (std::is_same_v<T, Tensor>) {
          return value;
        } else if constexpr (std::is_same_v<T, std::string>) {
          refuse("string data");
        } else if constexpr (std::is_arithmetic_v<T>) {
          return make_tensor(std::vector{value}, {});
        } else {
          return make_vector(value);
        }
      },
      attribute);
}

void TensorReader::foresee(const proto::Graph& graph) const {
  std::size_t bytes = file_bytes_;
  for (const proto::Tensor& stored : graph.initializers) {
    if (!stored.is_external) continue;
    refusal_from(fmt::format("tensor '{}'", stored.name),
                 [&] { check_file_size(bytes += stored_bytes(stored), limits_); });
  }
}

Tensor TensorReader::read(const proto::Tensor& stored) {
  const auto element = element_of(stored);
  if (!element) refuse("{} data", onnx_type_name(stored.data_type));
  const TensorType type{*element, stored.dims};
  check_size(type, limits_);
  const int64_t size = stored_bytes(stored);
  std::optional<Slab::Piece> raw_data = stored.raw_data;
  if (stored.is_external) {
    check_file_size(file_bytes_ += size, limits_);
    raw_data = external_.read(stored, size);
  }
  if (raw_data) {
    require(std::ssize(raw_data->bytes) == size, "{} takes {} bytes, but {} are given", type.text(),
            size, raw_data->bytes.size());
  }
  if (is_narrow_real(stored.data_type) || Float8::from_onnx(stored.data_type)) {
    return widen(stored, raw_data, type);
  }
  if (raw_data && is_wide_integer(stored.data_type)) {
    return widen_integers(raw_data->bytes, stored.data_type == proto::int16, type);
  }
  Tensor tensor = raw_data ? Tensor(type.element, type.shape, raw_data->bytes, raw_data->owner)
                           : copy_typed_field(stored, type);
  normalize_booleans(tensor);
  return tensor;
}

Tensor TensorReader::widen(const proto::Tensor& stored, const std::optional<Slab::Piece>& raw_data,
                           const TensorType& type) {
  if (!raw_data) require_count(std::ssize(stored.integers), type);
  const auto [bytes, owner] = slab_.allocate(type.bytes());
  Tensor tensor(type.element, type.shape, bytes, owner);
  float* floats = tensor.mutable_values<float>().data();
  if (const auto format = Float8::from_onnx(stored.data_type)) {
    std::array<float, 256> values{};
    for (std::size_t code = 0; code < values.size(); ++code) {
      values[code] = format->decode(static_cast<std::uint8_t>(code));
    }
    for (int64_t i = 0; i < type.count(); ++i) {
      floats[i] = values[raw_data ? static_cast<std::uint8_t>(raw_data->bytes[i])
                                  : static_cast<std::uint8_t>(stored.integers[i])];
    }
  } else if (stored.data_type == proto::bfloat16) {
    for (int64_t i = 0; i < type.count(); ++i) {
      auto bits = static_cast<std::uint16_t>(raw_data ? 0 : stored.integers[i]);
      if (raw_data) std::memcpy(&bits, &raw_data->bytes[2 * i], sizeof bits);
      floats[i] = std::bit_cast<float>(std::uint32_t{bits} << 16U);
    }
  } else if (raw_data) {
    widen_halves(raw_data->bytes, floats);
  } else {
    std::ranges::transform(stored.integers, floats, [](int64_t bits) {
      return half_to_float(static_cast<std::uint16_t>(bits));
    });
  }
  return tensor;
}

Tensor TensorReader::widen_integers(std::span<const std::byte> raw_data, bool is_signed,
                                    const TensorType& type) {
  const auto [bytes, owner] = slab_.allocate(type.bytes());
  Tensor tensor(type.element, type.shape, bytes, owner);
  for (std::int32_t& element : tensor.mutable_values<std::int32_t>()) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, raw_data.data(), sizeof bits);
    element = is_signed ? static_cast<std::int16_t>(bits) : bits;
    raw_data = raw_data.subspan(sizeof bits);
  }
  return tensor;
}

std::optional<Tensor> parse_tensor_proto(const std::string& bytes,
                                         const std::filesystem::path& path) {
  Slab slab;
  proto::Tensor stored;
  try {
    proto::Decoder(slab, {}).merge(bytes, stored);
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  if (stored.data_type == 0) return std::nullopt;
  if (is_only_for_levels(stored.data_type)) refuse("{} data", onnx_type_name(stored.data_type));
  return TensorReader(path, slab, {}).read(stored);
}

}  // namespace infer
