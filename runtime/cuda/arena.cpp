#include "cuda/arena.h"

#include <algorithm>

#include "cuda/convolution.h"
#include "cuda/element.h"

namespace infer::cuda {

using Space = Operand::Space;

constexpr int64_t float_bytes = sizeof(float);

// The blocks are the schedule's own, the inputs, the outputs and, in fp16, those two again as
// floats. Inputs arrive at time 0, task i runs at i + 1, and outputs leave after the last.
Arena::Arena(const Schedule& schedule, Precision precision)
    : schedule_(schedule),
      element_bytes_(element_bytes(precision)),
      first_floats_(schedule.blocks.size()) {
  const int64_t end = std::ssize(schedule.tasks) + 1;
  std::vector<Block> blocks = schedule.blocks;
  for (Block& block : blocks) block = {block.bytes, block.first + 1, block.last + 1};
  const auto add_ports = [&] {
    for (const TensorType& type : schedule.inputs) {
      blocks.push_back({travelling_floats(type) * float_bytes, 0, 0});
    }
    for (const TensorType& type : schedule.outputs) blocks.push_back({type.bytes(), end, end});
  };
  add_ports();
  for (int64_t time = 1; time < end; ++time) {
    const Task& task = schedule.tasks[time - 1];
    for (const auto* operands : {&task.inputs, &task.outputs}) {
      for (const Operand& operand : *operands) {
        if (operand.space != Space::input && operand.space != Space::output) continue;
        Block& block = blocks[block_of(operand)];
        block = {block.bytes, std::min(block.first, time), std::max(block.last, time)};
      }
    }
  }
  for (Block& block : blocks) block.bytes = narrow(block.bytes / float_bytes) * element_bytes_;
  if (element_bytes_ != float_bytes) {
    first_floats_ = blocks.size();
    add_ports();
  }
  layout_ = lay_out(blocks, alignment);
}

void* Arena::address(const Operand& operand) const {
  return memory_.get() + layout_.offsets[block_of(operand)] +
         operand.offset / float_bytes * element_bytes_;
}

std::span<std::byte> Arena::floats(Space space, std::size_t index) const {
  const TensorType& type = (space == Space::input ? schedule_.inputs : schedule_.outputs)[index];
  const int64_t size = travelling_floats(type) * float_bytes;
  if (size == 0) return {};
  return bytes().subspan(layout_.offsets[first_floats_ + port(space, index)], size);
}

std::size_t Arena::block_of(const Operand& operand) const {
  if (operand.space == Space::arena) return operand.index;
  return schedule_.blocks.size() + port(operand.space, operand.index);
}

}  // namespace infer::cuda
