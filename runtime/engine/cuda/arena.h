// The layout of a program's tensors in GPU memory. The caller's inputs and outputs get blocks too.
#pragma once

#include <span>

#include "engine/backend/schedule.h"
#include "engine/cuda/memory.h"
#include "engine/gpu/module.h"

namespace infer::cuda {

/// Memory that a step reads or writes.
struct Access {
  static constexpr std::size_t workspace = SIZE_MAX;

  std::size_t block = workspace;  ///< An index of an arena block, or `workspace`.
  bool writes = false;
  Range part{0, INT64_MAX};  ///< Some channels of each pixel, or some bytes of the workspace.
};

using Accesses = std::vector<Access>;

class Arena {
 public:
  /// An inbox is a buffer for uploaded inputs. With two, one run's inputs can arrive while the
  /// previous run reads the other inbox.
  static constexpr std::size_t inboxes = 2;

  /// Plans the layout, and allocates nothing. The schedule must outlive the arena.
  Arena(const Schedule& schedule, Precision precision);

  [[nodiscard]] const ArenaLayout& layout() const { return layout_; }

  void allocate(Heap& heap, gpu::Blocks how);
  [[nodiscard]] std::span<const Memory> allocations() const { return memory_; }

  /// These are for an operand that is neither absent nor constant.
  [[nodiscard]] void* address(const Operand& operand) const;
  [[nodiscard]] std::size_t block_of(const Operand& operand) const;

  /// Describes a read of `operand`, which must be a reference into `task`.
  [[nodiscard]] Access access(const Task& task, const Operand& operand) const;
  [[nodiscard]] Accesses accesses(const Task& task) const;
  /// Whether two steps must keep their order, since one writes memory that the other touches.
  [[nodiscard]] bool conflict(const Accesses& first, const Accesses& second) const;

  /// The buffer to which inputs are uploaded, each at its input_offset(). Empty if the inputs are
  /// so small that the GPU reads them from host memory.
  [[nodiscard]] std::span<std::byte> inbox(std::size_t which) const;
  [[nodiscard]] std::size_t input_offset(std::size_t input) const { return arrivals_[input]; }
  [[nodiscard]] std::size_t input_bytes() const { return arrivals_.back(); }

  /// Each output is written as floats at this offset in host memory. The alarm follows the outputs.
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

/// The layout of a convolution's or a pool's operand in its block.
struct Pixels {
  int64_t count = 1;
  int64_t channels = 0;
  int64_t pitch = 0;  ///< More than `channels` inside a concatenation.
};

/// `operand` must be a reference into `task`. For work other than a convolution or a pool, the
/// whole tensor counts as one pixel.
Pixels pixels_of(const Task& task, const Operand& operand);

}  // namespace infer::cuda
