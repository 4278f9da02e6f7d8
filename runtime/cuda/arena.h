// Where a program's tensors lie on the GPU. The caller's inputs and outputs get blocks too.
#pragma once

#include <span>

#include "backend/schedule.h"
#include "cuda/memory.h"
#include "gpu/module.h"

namespace infer::cuda {

class Arena {
 public:
  /// One run's inputs arrive in one inbox while the last run's are read from the other.
  static constexpr std::size_t inboxes = 2;

  /// Only plans. The schedule must outlive it.
  Arena(const Schedule& schedule, Precision precision);

  [[nodiscard]] const ArenaLayout& layout() const { return layout_; }

  void allocate(Heap& heap, gpu::Blocks how);
  [[nodiscard]] std::span<const Memory> allocations() const { return memory_; }

  /// For an operand that is neither absent nor constant.
  [[nodiscard]] void* address(const Operand& operand) const;

  /// An output as floats, which is how it leaves. In fp16 that is a second block.
  [[nodiscard]] std::span<std::byte> departure(std::size_t output) const;

  /// Holds the inputs as they arrive, each at its offset.
  [[nodiscard]] std::span<std::byte> inbox(std::size_t which) const;
  [[nodiscard]] std::size_t inbox_offset(std::size_t input) const { return arrivals_[input]; }

  [[nodiscard]] int* alarm() const { return reinterpret_cast<int*>(addresses_[alarm_]); }
  /// See ProductSpace.
  [[nodiscard]] void* product_reserve() const { return addresses_[product_reserve_]; }

 private:
  std::size_t add(const Block& block);
  [[nodiscard]] std::size_t block_of(const Operand& operand) const;

  const Schedule& schedule_;
  int64_t element_bytes_;
  std::vector<Block> blocks_;
  std::size_t first_departure_ = 0;
  std::size_t first_inbox_ = 0;
  std::size_t alarm_ = 0;
  std::size_t product_reserve_ = 0;
  std::vector<std::size_t> arrivals_;
  ArenaLayout layout_;
  std::vector<Memory> memory_;
  std::vector<std::byte*> addresses_;
};

}  // namespace infer::cuda
