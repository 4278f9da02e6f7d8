// Where a schedule's tensors lie on the GPU. The caller's inputs and outputs get blocks too.
#pragma once

#include <span>

#include "backend/schedule.h"
#include "cuda/memory.h"
#include "infer/model.h"

namespace infer::cuda {

/// The floats that an input or output takes on its way. Bytes are widened. An input of another type
/// stays behind: it can only decide shapes, since no kernel reads it.
inline int64_t travelling_floats(const TensorType& type) {
  return type.element == DataType::float32 || type.element == DataType::uint8 ? type.count() : 0;
}

class Arena {
 public:
  /// Only plans. The schedule must outlive it.
  Arena(const Schedule& schedule, Precision precision);

  [[nodiscard]] const ArenaLayout& layout() const { return layout_; }

  void allocate(Heap& heap) { memory_ = heap.allocate(layout_.bytes, "the arena"); }
  [[nodiscard]] std::span<std::byte> bytes() const { return {memory_.get(), size_of(memory_)}; }

  /// For an operand that is neither absent nor constant.
  [[nodiscard]] void* address(const Operand& operand) const;

  /// An input or output as floats, which is how it travels. In fp16 that is a second block.
  [[nodiscard]] std::span<std::byte> floats(Operand::Space space, std::size_t index) const;

 private:
  [[nodiscard]] std::size_t port(Operand::Space space, std::size_t index) const {
    return index + (space == Operand::Space::output ? schedule_.inputs.size() : 0);
  }
  [[nodiscard]] std::size_t block_of(const Operand& operand) const;

  const Schedule& schedule_;
  int64_t element_bytes_;
  std::size_t first_floats_;
  ArenaLayout layout_;
  Memory memory_;
};

}  // namespace infer::cuda
