#include "cuda/arena.h"

#include <algorithm>

#include "cuda/entrance.h"
#include "cuda/product.h"

namespace infer::cuda {

using Space = Operand::Space;

constexpr int64_t float_bytes = sizeof(float);

// Inputs arrive at time 0, task i runs at i + 1, and outputs leave after the last.
Arena::Arena(const Schedule& schedule, Precision precision)
    : schedule_(schedule), element_bytes_(element_bytes(precision)) {
  const int64_t end = std::ssize(schedule.tasks) + 1;
  const auto stored = [&](int64_t count) { return narrow(count) * element_bytes_; };
  // The kernels at both ends of a run move whole packs.
  const auto in_packs = [](const TensorType& type) { return round_up(type.count(), widest<Half>); };

  for (const Block& block : schedule.blocks) add({stored(block.bytes / float_bytes), end, 0});
  int64_t inbox_bytes = 0;
  for (const TensorType& type : schedule.inputs) {
    add({travels(type) ? stored(in_packs(type)) : 0, 0, 0});
    arrivals_.push_back(inbox_bytes);
    if (travels(type)) inbox_bytes += round_up(type.bytes(), alignment);
  }
  first_departure_ = blocks_.size();
  for (const TensorType& type : schedule.outputs) add({stored(in_packs(type)), end, end});
  for (int64_t time = 1; time < end; ++time) {
    const Task& task = schedule.tasks[time - 1];
    for (const auto* operands : {&task.inputs, &task.outputs}) {
      for (const Operand& operand : *operands) {
        if (operand.space == Space::absent || operand.space == Space::constant) continue;
        Block& block = blocks_[block_of(operand)];
        block = {block.bytes, std::min(block.first, time), std::max(block.last, time)};
      }
    }
  }
  for (Block& block : blocks_) {
    if (block.first > block.last) block = {};  // An entrance has taken its tasks.
  }

  if (element_bytes_ != float_bytes) {
    first_departure_ = blocks_.size();
    for (const TensorType& type : schedule.outputs) add({in_packs(type) * float_bytes, end, end});
  }
  first_inbox_ = blocks_.size();
  for (std::size_t i = 0; i < inboxes; ++i) add({inbox_bytes, 0, end});
  alarm_ = add({sizeof(int), 0, end});
  product_reserve_ = add({ProductSpace::reserve_bytes, 0, end});
  layout_ = lay_out(blocks_, alignment);
}

void Arena::allocate(Heap& heap, gpu::Blocks how) {
  if (how == gpu::Blocks::shared) memory_.push_back(heap.allocate(layout_.bytes, "the arena"));
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    if (how == gpu::Blocks::apart) memory_.push_back(heap.allocate(blocks_[i].bytes, "a tensor"));
    addresses_.push_back(memory_.back().get() +
                         (how == gpu::Blocks::apart ? 0 : layout_.offsets[i]));
  }
}

void* Arena::address(const Operand& operand) const {
  return addresses_[block_of(operand)] + operand.offset / float_bytes * element_bytes_;
}

std::span<std::byte> Arena::departure(std::size_t output) const {
  return {addresses_[first_departure_ + output],
          static_cast<std::size_t>(schedule_.outputs[output].bytes())};
}

std::span<std::byte> Arena::inbox(std::size_t which) const {
  return {addresses_[first_inbox_ + which], static_cast<std::size_t>(blocks_[first_inbox_].bytes)};
}

std::size_t Arena::add(const Block& block) {
  blocks_.push_back(block);
  return blocks_.size() - 1;
}

std::size_t Arena::block_of(const Operand& operand) const {
  if (operand.space == Space::arena) return operand.index;
  return schedule_.blocks.size() + operand.index +
         (operand.space == Space::output ? schedule_.inputs.size() : 0);
}

}  // namespace infer::cuda
