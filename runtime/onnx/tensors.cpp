#include "onnx/tensors.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "onnx.pb.h"
#include "ops/operator.h"

namespace infer {
namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;

std::string external_field(const TensorProto& proto, std::string_view key) {
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == key) return entry.value();
  }
  return {};
}

std::uint64_t external_number(const TensorProto& proto, std::string_view key,
                              std::uint64_t fallback) {
  const std::string text = external_field(proto, key);
  if (text.empty()) return fallback;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc{} && *end == '\0', "the external {} '{}' is not a number", key, text);
  return number;
}

Tensor wrap(const Slab::Piece& raw_data, const TensorType& type) {
  require(std::ssize(raw_data.bytes) == type.bytes(), "{} takes {} bytes, but {} are given",
          type.text(), type.bytes(), raw_data.bytes.size());
  return {type.element, type.shape, raw_data.bytes, raw_data.owner};
}

template <typename Field>
Tensor copy_field(const Field& field, const TensorType& type) {
  require(field.size() == type.count(), "{} has {} elements, but {} are given", type.text(),
          type.count(), field.size());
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
  if (!TensorProto::DataType_IsValid(static_cast<int>(number))) {
    return fmt::format("ONNX type {}", number);  // Newer than the onnx.proto that we were built on.
  }
  std::string name = TensorProto::DataType_Name(static_cast<TensorProto::DataType>(number));
  for (char& c : name) c = static_cast<char>(std::tolower(c));
  return name;
}

Tensor TensorReader::take(TensorProto& proto, std::optional<Slab::Piece> raw_data) {
  const auto element = data_type_from_onnx(proto.data_type());
  if (!element) refuse("{} data", onnx_type_name(proto.data_type()));
  const TensorType type{*element, {proto.dims().begin(), proto.dims().end()}};
  if (proto.data_location() == TensorProto::EXTERNAL) {
    raw_data = read_external(proto, type);
  } else if (proto.has_raw_data()) {
    const auto owner = std::make_shared<std::string>(std::move(*proto.mutable_raw_data()));
    raw_data = {std::as_writable_bytes(std::span(*owner)), owner};
  }
  Tensor tensor = raw_data ? wrap(*raw_data, type) : copy_typed_field(proto, type);
  normalize_booleans(tensor);
  return tensor;
}

Slab::Piece TensorReader::read_external(const TensorProto& proto, const TensorType& type) {
  // The check is on the name alone: in the Hugging Face cache every file is a link to elsewhere.
  const fs::path location = fs::path(external_field(proto, "location")).lexically_normal();
  require(!location.empty() && location.is_relative() && *location.begin() != "..",
          "external data '{}' is outside the model's folder", location.string());
  const std::uint64_t size = type.bytes();
  const std::uint64_t offset = external_number(proto, "offset", 0);
  const std::uint64_t length = external_number(proto, "length", size);
  require(length == size, "{} takes {} bytes, not {}", type.text(), size, length);

  const fs::path path = folder_ / location;
  return about("external data " + path.string(), [&] {
    if (size == 0) return slab_.allocate(0);
    const InputFile& file = open(path);
    require(offset <= file.size() && size <= file.size() - offset,
            "the file is truncated: it ends at byte {}, before this tensor does", file.size());
    Slab::Piece piece = slab_.allocate(size);
    file.seek(offset);
    require(file.read(piece.bytes) == size, "the file shrank while it was read");
    return piece;
  });
}

const InputFile& TensorReader::open(const fs::path& path) {
  if (path != open_path_) {
    auto file = std::make_unique<InputFile>(path);
    const std::string_view mistake = failed_download(file->read(256));
    require(mistake.empty(), "the file is {}", mistake);
    open_file_ = std::move(file);
    open_path_ = path;
  }
  return *open_file_;
}

std::optional<Tensor> parse_tensor_proto(const std::string& bytes, const fs::path& folder) {
  TensorProto proto;
  if (!proto.ParseFromString(bytes) || !proto.has_data_type()) return std::nullopt;
  Slab slab;
  return TensorReader(folder, slab).take(proto);
}

}  // namespace infer
