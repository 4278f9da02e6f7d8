// Where a program's tensors lie on the GPU. The caller's inputs and outputs get blocks too.
#pragma once

#include <span>

#include "engine/backend/schedule.h"
#include "engine/cuda/memory.h"
#include "engine/gpu/module.h"

namespace infer::cuda {

/// Memory that a step reads or writes.
struct Access {
  static constexpr std::size_t workspace = SIZE_MAX;

  std::size_t block = workspace;  ///< Of the arena, or the workspace.
  bool writes = false;
  Range part{0, INT64_MAX};  ///< Some channels of each pixel, or some bytes of the workspace.
};

using Accesses = std::vector<Access>;

class Arena {
 public:
  /// One run's inputs arrive in one inbox while the last run's are read from the other.
  static constexpr std::size_t inboxes = 2;

  /// Only plans. The schedule must outlive it.
  Arena(const Schedule& schedule, Precision precision);

  [[nodiscard]] const ArenaLayout& layout() const { return layout_; }

  void allocate(Heap& heap, gpu::Blocks how);
  [[nodiscard]] std::span<const Memory> allocations() const { return memory_; }

  /// These are for an operand that is neither absent nor constant.
  [[nodiscard]] void* address(const Operand& operand) const;
  [[nodiscard]] std::size_t block_of(const Operand& operand) const;

  /// A read of one of the task's own operands.
  [[nodiscard]] Access access(const Task& task, const Operand& operand) const;
  [[nodiscard]] Accesses accesses(const Task& task) const;
  /// Whether two steps must keep their order, since one writes memory that the other touches.
  [[nodiscard]] bool conflict(const Accesses& first, const Accesses& second) const;

  /// Holds the inputs as they arrive, each at its input_offset(). Empty if they are so small that
  /// the GPU reads them from host memory.
  [[nodiscard]] std::span<std::byte> inbox(std::size_t which) const;
  [[nodiscard]] std::size_t input_offset(std::size_t input) const { return arrivals_[input]; }
  [[nodiscard]] std::size_t input_bytes() const { return arrivals_.back(); }

  /// The outputs leave as floats, each for its offset in host memory. The alarm follows them.
  [[nodiscard]] std::size_t output_offset(std::size_t output) const { return departures_[output]; }
  [[nodiscard]] std::size_t alarm_offset() const { return departures_.back(); }

  [[nodiscard]] int* alarm() const { return reinterpret_cast<int*>(addresses_[alarm_]); }

 private:
  std::size_t add(const Block& block);
  void set_lifetimes();
  [[nodiscard]] bool overlap(const Access& a, const Access& b) const;

  const Schedule& schedule_;
  int64_t element_bytes_;
  std::vector<Block> blocks_;
  std::size_t first_inbox_ = 0;
  std::size_t alarm_ = 0;
  std::vector<std::size_t> arrivals_{0};
  std::vector<std::size_t> departures_{0};
  ArenaLayout layout_;
  std::vector<Memory> memory_;
  std::vector<std::byte*> addresses_;
};

/// How an operand of a convolution or a pool lies in its block.
struct Pixels {
  int64_t count = 1;
  int64_t channels = 0;
  int64_t pitch = 0;  ///< More than `channels` inside a concatenation.
};

/// `operand` is one of the task's own. For other work, the whole tensor counts as one pixel.
Pixels pixels_of(const Task& task, const Operand& operand);

}  // namespace infer::cuda
