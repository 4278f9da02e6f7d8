#include "onnx/tensors.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <type_traits>

#include "graph/half.h"
#include "onnx/model_file.h"
#include "ops/operator.h"

namespace infer {
namespace {

using onnx::TensorProto;

/// What the tensor takes in a file, if infer has its type.
int64_t stored_bytes(const TensorProto& proto) {
  const auto element = data_type_from_onnx(proto.data_type());
  if (!element) return 0;
  return element_count(Shape(proto.dims().begin(), proto.dims().end())) *
         (proto.data_type() == TensorProto::FLOAT16 ? 2 : element_size(*element));
}

void require_count(int64_t given, const TensorType& type) {
  require(given == type.count(), "{} has {} elements, but {} are given", type.text(), type.count(),
          given);
}

template <typename Field>
Tensor copy_field(const Field& field, const TensorType& type) {
  require_count(field.size(), type);
  Tensor tensor(type.element, type.shape);
  visit_element(type.element, [&]<typename T>(T) {
    std::ranges::transform(field, tensor.mutable_values<T>().begin(),
                           [](auto value) { return static_cast<T>(value); });
  });
  return tensor;
}

Tensor copy_typed_field(const TensorProto& proto, const TensorType& type) {
  switch (type.element) {
    case DataType::float32: return copy_field(proto.float_data(), type);
    case DataType::float64: return copy_field(proto.double_data(), type);
    case DataType::int64: return copy_field(proto.int64_data(), type);
    default: return copy_field(proto.int32_data(), type);
  }
}

}  // namespace

std::optional<DataType> data_type_from_onnx(int64_t number) {
  switch (number) {
    case TensorProto::FLOAT16:
    case TensorProto::FLOAT: return DataType::float32;
    case TensorProto::DOUBLE: return DataType::float64;
    case TensorProto::INT8: return DataType::int8;
    case TensorProto::UINT8: return DataType::uint8;
    case TensorProto::INT32: return DataType::int32;
    case TensorProto::INT64: return DataType::int64;
    case TensorProto::BOOL: return DataType::boolean;
    default: return std::nullopt;
  }
}

std::string onnx_type_name(int64_t number) {
  // These are newer than some systems' onnx.proto.
  constexpr int64_t first_recent = 17;
  constexpr auto recent = std::to_array<std::string_view>(
      {"float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4", "int4",
       "float4e2m1", "float8e8m0", "uint2", "int2", "float6e2m3", "float6e3m2"});
  if (number < 0 || number >= first_recent + std::ssize(recent)) {
    return fmt::format("ONNX type {}", number);
  }
  if (number >= first_recent) return std::string(recent[number - first_recent]);
  std::string name = TensorProto::DataType_Name(static_cast<TensorProto::DataType>(number));
  for (char& c : name) c = static_cast<char>(std::tolower(c));
  return name;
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

void TensorReader::foresee(const onnx::GraphProto& graph) const {
  std::size_t bytes = file_bytes_;
  for (const TensorProto& proto : graph.initializer()) {
    if (proto.data_location() != TensorProto::EXTERNAL) continue;
    refusal_from(fmt::format("tensor '{}'", proto.name()),
                 [&] { check_file_size(bytes += stored_bytes(proto), limits_); });
  }
}

Tensor TensorReader::take(TensorProto& proto, std::optional<Slab::Piece> raw_data) {
  const auto element = data_type_from_onnx(proto.data_type());
  if (!element) refuse("{} data", onnx_type_name(proto.data_type()));
  const TensorType type{*element, {proto.dims().begin(), proto.dims().end()}};
  check_size(type, limits_);
  const int64_t size = stored_bytes(proto);
  if (proto.data_location() == TensorProto::EXTERNAL) {
    check_file_size(file_bytes_ += size, limits_);
    raw_data = external_.read(proto, size);
  } else if (proto.has_raw_data()) {
    const auto owner = std::make_shared<std::string>(std::move(*proto.mutable_raw_data()));
    raw_data = {std::as_writable_bytes(std::span(*owner)), owner};
  }
  if (raw_data) {
    require(std::ssize(raw_data->bytes) == size, "{} takes {} bytes, but {} are given", type.text(),
            size, raw_data->bytes.size());
  }
  if (proto.data_type() == TensorProto::FLOAT16) return widen(proto, raw_data, type);
  Tensor tensor = raw_data ? Tensor(type.element, type.shape, raw_data->bytes, raw_data->owner)
                           : copy_typed_field(proto, type);
  normalize_booleans(tensor);
  return tensor;
}

Tensor TensorReader::widen(const TensorProto& proto, const std::optional<Slab::Piece>& raw_data,
                           const TensorType& type) {
  if (!raw_data) require_count(proto.int32_data_size(), type);
  const auto [bytes, owner] = slab_.allocate(type.bytes());
  Tensor tensor(type.element, type.shape, bytes, owner);
  float* floats = tensor.mutable_values<float>().data();
  if (raw_data) {
    widen_halves(raw_data->bytes, floats);
  } else {
    std::ranges::transform(proto.int32_data(), floats, [](int bits) {
      return half_to_float(static_cast<std::uint16_t>(bits));
    });
  }
  return tensor;
}

std::optional<Tensor> parse_tensor_proto(const std::string& bytes,
                                         const std::filesystem::path& path) {
  TensorProto proto;
  if (!proto.ParseFromString(bytes) || !proto.has_data_type()) return std::nullopt;
  Slab slab;
  return TensorReader(path, slab, {}).take(proto);
}

}  // namespace infer
