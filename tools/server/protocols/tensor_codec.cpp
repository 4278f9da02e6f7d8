#include "server/protocols/tensor_codec.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "engine/graph/half.h"
#include "server/http/message.h"

namespace infer::server {
namespace {

using nlohmann::json;

constexpr std::string_view half_name = "FP16";

static_assert(std::endian::native == std::endian::little, "the protocol's order is copied as is");

/// Calls `function` with a value of the type's elements.
template <typename Function>
auto with_element(DataType type, const Function& function) {
  switch (type) {
    case DataType::float32: return function(float{});
    case DataType::float64: return function(double{});
    case DataType::int8: return function(std::int8_t{});
    case DataType::uint8: return function(std::uint8_t{});
    case DataType::int32: return function(std::int32_t{});
    case DataType::int64: return function(std::int64_t{});
    case DataType::boolean: break;
  }
  return function(bool{});
}

[[noreturn]] void reject(const TensorInfo& input, const std::string& fault) {
  throw Refusal::bad_request(fmt::format("input '{}' {}", input.name, fault));
}

Shape read_shape(const json& dimensions, const TensorInfo& declared) {
  const auto is_size = [](const json& size) {
    return size.is_number_unsigned() && std::in_range<std::int32_t>(size.get<std::uint64_t>());
  };
  if (!dimensions.is_array() || dimensions.size() > 32 ||
      !std::ranges::all_of(dimensions, is_size)) {
    reject(declared, "needs a shape that is a list of sizes");
  }
  return dimensions.get<Shape>();
}

template <typename T>
bool holds(const json& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value.is_boolean();
  } else if constexpr (std::is_floating_point_v<T>) {
    return value.is_number();
  } else if (value.is_number_unsigned()) {
    return std::in_range<T>(value.get<std::uint64_t>());
  } else {
    return value.is_number_integer() && std::in_range<T>(value.get<std::int64_t>());
  }
}

/// Calls `visit` for each value of a flat or nested list.
void for_each_value(const json& data, const std::function<void(const json&)>& visit) {
  if (!data.is_array()) return visit(data);
  for (const json& part : data) for_each_value(part, visit);
}

/// The tensor is made only once the data is known to fill it, so a false shape takes no memory.
template <typename T>
Tensor read_elements(const json& item, const TensorInfo& declared, std::string_view& binary) {
  const double element = is_half(item) ? 2 : sizeof(T);
  const Shape shape = read_shape(item.at("shape"), declared);
  const double count = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{});
  const json::json_pointer binary_size("/parameters/binary_data_size");
  if (item.contains(binary_size)) {
    const auto size = item[binary_size].get<std::size_t>();
    if (static_cast<double>(size) != count * element || size > binary.size()) {
      reject(declared, fmt::format("needs {} bytes, but announces {} and has {}", count * element,
                                   size, std::min(size, binary.size())));
    }
    Tensor tensor(declared.type, shape);
    const auto bytes = std::as_bytes(std::span(binary.substr(0, size)));
    if constexpr (std::is_same_v<T, bool>) {
      std::ranges::transform(bytes, tensor.mutable_values<bool>().begin(),
                             [](std::byte byte) { return byte != std::byte{0}; });
    } else if (is_half(item)) {
      widen_halves(bytes, tensor.mutable_values<float>().data());
    } else {
      std::ranges::copy(bytes, tensor.mutable_bytes().begin());
    }
    binary.remove_prefix(size);
    return tensor;
  }

  double given = 0;
  for_each_value(item.at("data"), [&](const json& value) {
    if (!holds<T>(value)) {
      reject(declared, fmt::format("has a value that is not {}", datatype_name(declared.type)));
    }
    ++given;
  });
  if (given != count) reject(declared, fmt::format("needs {} values, but has {}", count, given));
  Tensor tensor(declared.type, shape);
  auto next = tensor.mutable_values<T>().begin();
  for_each_value(item["data"], [&](const json& value) { *next++ = value.get<T>(); });
  return tensor;
}

Json describe(std::string_view datatype, const Shape& shape) {
  return {{"datatype", datatype}, {"shape", shape}};
}

void attach(Json& item, std::span<const std::byte> bytes, std::string& binary) {
  item.add({{"parameters", {{"binary_data_size", bytes.size()}}}});
  binary.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

/// Best first, and NaN last.
template <typename T>
void rank_row(std::span<const T> row, std::size_t count, std::span<const std::string> labels,
              std::vector<std::string>& texts) {
  std::vector<std::size_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](std::size_t i) {
    const auto value = static_cast<double>(row[i]);
    return std::pair(std::isnan(value) ? HUGE_VAL : -value, i);
  };
  std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(count), {}, key);
  for (const std::size_t i : std::span(order).first(count)) {
    texts.push_back(fmt::format("{}:{}", +row[i], i));
    if (labels.size() == row.size()) texts.back().append(":").append(labels[i]);
  }
}

}  // namespace

std::string_view datatype_name(DataType type) {
  switch (type) {
    case DataType::float32: return "FP32";
    case DataType::float64: return "FP64";
    case DataType::int8: return "INT8";
    case DataType::uint8: return "UINT8";
    case DataType::int32: return "INT32";
    case DataType::int64: return "INT64";
    case DataType::boolean: break;
  }
  return "BOOL";
}

bool is_half(const json& item) { return item.at("datatype") == half_name; }

Tensor read_tensor(const json& item, const TensorInfo& declared, std::string_view& binary) {
  if (item.at("datatype").get<std::string>() != datatype_name(declared.type) &&
      !(declared.is_half && is_half(item))) {
    reject(declared, fmt::format("must be {}{}", declared.is_half ? "FP16 or " : "",
                                 datatype_name(declared.type)));
  }
  return with_element(declared.type,
                      [&]<typename T>(T) { return read_elements<T>(item, declared, binary); });
}

Json describe_raw(const TensorInfo& declared, std::size_t bytes) {
  Shape shape = declared.shape;
  if (shape.size() > 1 && shape[0] < 0) shape[0] = 1;
  const auto free = std::ranges::find(shape, -1);
  if (!declared.has_shape || std::ranges::count(shape, -1) > 1)
    reject(declared, "has too many free sizes for a raw request");
  const double known =
      std::abs(std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{}));
  const auto size = static_cast<double>(bytes);
  const bool as_half = declared.is_half && (free != shape.end() || size != known * sizeof(float));
  const double element =
      as_half ? 2 : with_element(declared.type, []<typename T>(T) { return double{sizeof(T)}; });
  if (free != shape.end()) *free = static_cast<std::int64_t>(size / std::max(known * element, 1.0));
  return {{"name", declared.name},
          {"datatype", as_half ? half_name : datatype_name(declared.type)},
          {"shape", shape},
          {"parameters", {{"binary_data_size", bytes}}}};
}

Json write_tensor(const Tensor& tensor, bool as_half, std::string* binary) {
  Json item = describe(as_half ? half_name : datatype_name(tensor.type()), tensor.shape());
  if (binary != nullptr && as_half) {
    std::vector<std::uint16_t> halves(tensor.values<float>().size());
    std::ranges::transform(tensor.values<float>(), halves.begin(), float_to_half);
    attach(item, std::as_bytes(std::span(halves)), *binary);
  } else if (binary != nullptr) {
    attach(item, tensor.bytes(), *binary);
  } else {
    Json data = Json::array();
    with_element(tensor.type(), [&]<typename T>(T) {
      for (const T value : tensor.values<T>()) {
        if constexpr (std::is_floating_point_v<T>) {
          data.push(Json::exact(value));
        } else {
          data.push(value);
        }
      }
    });
    item.add({{"data", std::move(data)}});
  }
  return item;
}

Json write_ranking(const Tensor& tensor, std::size_t count, std::span<const std::string> labels,
                   std::string* binary) {
  const bool has_batch = tensor.shape().size() > 1;
  const std::int64_t rows = has_batch ? tensor.shape()[0] : 1;
  std::vector<std::string> texts;
  with_element(tensor.type(), [&]<typename T>(T) {
    const std::span<const T> values = tensor.values<T>();
    const std::size_t classes = values.size() / std::max<std::int64_t>(rows, 1);
    count = std::min(count, classes);
    for (std::size_t at = 0; at < values.size(); at += classes) {
      rank_row(values.subspan(at, classes), count, labels, texts);
    }
  });
  const auto columns = static_cast<std::int64_t>(count);
  Json item = describe("BYTES", has_batch ? Shape{rows, columns} : Shape{columns});
  if (binary == nullptr) {
    item.add({{"data", texts}});
    return item;
  }
  std::string framed;
  for (const std::string& text : texts) {
    const auto length = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(text.size()));
    framed.append(length.data(), length.size()).append(text);
  }
  attach(item, std::as_bytes(std::span(framed)), *binary);
  return item;
}

}  // namespace infer::server
