#include "backend/vault.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/shape.h"
#include "base/unreadable.h"

namespace infer {

Tensor Vault::deposit(Tensor weights) {
  const std::size_t size = weights.bytes().size();
  const std::shared_ptr<const std::byte> start = reserve_unreadable(size);
  Tensor stand_in(weights.type(), weights.shape(), std::span(start.get(), size), start);
  entries_.emplace(start.get(), Entry{stand_in, std::move(weights)});
  return stand_in;
}

Tensor Vault::original(const Tensor& tensor) const {
  const auto entry = entries_.find(tensor.bytes().data());
  if (entry == entries_.end()) return tensor;
  const std::optional<Tensor>& weights = entry->second.original;
  if (!weights) {
    fail(ErrorCode::bad_input,
         "these inputs need the weights {} in another form than earlier inputs did; load the "
         "model again for them",
         shape_text(tensor.shape()));
  }
  return *weights;
}

Tensor Vault::readable(const Tensor& tensor) const {
  const auto entry = entries_.find(tensor.bytes().data());
  if (entry == entries_.end() || entry->second.original) return original(tensor);
  Tensor ones(tensor.type(), tensor.shape());
  if (ones.type() == DataType::float32) std::ranges::fill(ones.mutable_values<float>(), 1.0F);
  return ones;
}

void Vault::replace(const Tensor& tensor, std::shared_ptr<const void> form) noexcept {
  const auto entry = entries_.find(tensor.bytes().data());
  if (entry == entries_.end()) return;
  entry->second.original.reset();
  entry->second.form = std::move(form);
}

}  // namespace infer
