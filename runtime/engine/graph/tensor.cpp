#include "infer/tensor.h"

#include "base/buffer.h"
#include "base/error.h"
#include "engine/graph/tensor_type.h"

namespace infer {

std::string_view to_string(DataType type) noexcept {
  switch (type) {
    case DataType::float32: return "float32";
    case DataType::float64: return "float64";
    case DataType::int8: return "int8";
    case DataType::uint8: return "uint8";
    case DataType::int32: return "int32";
    case DataType::int64: return "int64";
    case DataType::boolean: return "bool";
  }
  return "unknown";
}

Tensor::Tensor(DataType type, Shape shape) : type_(type), shape_(std::move(shape)) {
  const auto buffer = std::make_shared<Buffer>(element_count(shape_) * element_size(type));
  std::fill_n(buffer->data(), buffer->size(), std::byte{0});
  bytes_ = {buffer->data(), buffer->size()};
  writable_ = buffer->data();
  owner_ = buffer;
}

Tensor::Tensor(DataType type, Shape shape, std::span<std::byte> bytes,
               std::shared_ptr<const void> owner)
    : Tensor(type, std::move(shape), std::span<const std::byte>(bytes), std::move(owner)) {
  writable_ = bytes.data();
}

Tensor::Tensor(DataType type, Shape shape, std::span<const std::byte> bytes,
               std::shared_ptr<const void> owner)
    : type_(type), shape_(std::move(shape)), bytes_(bytes), owner_(std::move(owner)) {
  const int64_t needed = element_count(shape_) * element_size(type);
  if (std::ssize(bytes) != needed) {
    fail(ErrorCode::bad_argument, "{}{} takes {} bytes, not {}", to_string(type),
         shape_text(shape_), needed, bytes.size());
  }
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % element_size(type) != 0) {
    fail(ErrorCode::bad_argument, "the memory is not aligned for {}", to_string(type));
  }
}

std::span<std::byte> Tensor::mutable_bytes() {
  if (writable_ == nullptr && !bytes_.empty()) {
    fail(ErrorCode::bad_argument, "the tensor is read-only");
  }
  return {writable_, bytes_.size()};
}

void Tensor::expect(DataType type) const {
  if (type != type_) {
    fail(ErrorCode::bad_argument, "the tensor holds {}, not {}", to_string(type_), to_string(type));
  }
}

Tensor reshaped(const Tensor& tensor, Shape shape) {
  return {tensor.type(), std::move(shape), tensor.bytes(), tensor.owner_};
}

Tensor unshared(Tensor tensor) {
  if (tensor.writable_ != nullptr && tensor.owner_.use_count() == 1) return tensor;
  Tensor copy(tensor.type(), tensor.shape());
  std::ranges::copy(tensor.bytes(), copy.mutable_bytes().begin());
  return copy;
}

void normalize_booleans(Tensor& tensor) {
  if (tensor.type() != DataType::boolean) return;
  for (std::byte& element : tensor.mutable_bytes()) element = std::min(element, std::byte{1});
}

}  // namespace infer
