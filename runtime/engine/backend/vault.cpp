#include "engine/backend/vault.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/os/memory.h"
#include "base/shape.h"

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

void Vault::add_form(const Tensor& tensor, std::shared_ptr<const void> form,
                     bool is_last) noexcept {
  const auto found = entries_.find(tensor.bytes().data());
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  (is_last ? entry.last_form : entry.other_form) = std::move(form);
  if (entry.last_form) entry.original.reset();
}

bool Vault::has_gaps() const {
  return std::ranges::any_of(entries_, [](const auto& entry) { return !entry.second.original; });
}

void Vault::borrow(const Tensor& tensor, const Tensor& weights) {
  const auto entry = entries_.find(tensor.bytes().data());
  if (entry != entries_.end() && !entry->second.original) entry->second.original = weights;
}

void Vault::drop_borrowed() noexcept {
  for (auto& [address, entry] : entries_) {
    if (entry.last_form) entry.original.reset();
  }
}

}  // namespace infer
