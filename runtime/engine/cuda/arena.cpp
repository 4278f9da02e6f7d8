#include "engine/cuda/arena.h"

#include <algorithm>

#include "engine/cuda/convolution.h"
#include "engine/cuda/entrance.h"
#include "engine/cuda/order.h"

namespace infer::cuda {
namespace {

using Space = Operand::Space;

constexpr int64_t float_bytes = sizeof(float);

bool intersect(Range a, Range b) { return a.begin < b.end && b.begin < a.end; }

}  // namespace

Pixels pixels_of(const Task& task, const Operand& operand) {
  const int64_t count = operand.type.count();
  const auto in_pixels = [&](int64_t channels, int64_t pitch) {
    return count > 0 ? Pixels{count / channels, channels, pitch} : Pixels{};
  };
  const bool is_input = &operand == task.inputs.data();
  const bool is_output = &operand == task.outputs.data();
  if (const auto* work = std::get_if<Convolution>(&task.work)) {
    const int64_t outputs = work->groups * work->group_outputs;
    if (is_input) return in_pixels(work->groups * work->group_inputs, work->input_pitch);
    if (is_output) return in_pixels(outputs, work->output_pitch);
    if (task.has(residual_input) && &operand == &task.inputs[residual_input]) {
      return in_pixels(outputs, work->residual_pitch);
    }
  }
  if (const auto* work = std::get_if<Pooling>(&task.work)) {
    return in_pixels(work->channels, is_input ? work->input_pitch : work->output_pitch);
  }
  return {1, count, count};
}

// Inputs arrive at time 0, task i runs at i + 1, and outputs leave after the last.
Arena::Arena(const Schedule& schedule, Precision precision)
    : schedule_(schedule), element_bytes_(element_bytes(precision)) {
  const int64_t end = std::ssize(schedule.tasks) + 1;
  const auto stored = [&](int64_t count) { return narrow(count) * element_bytes_; };
  // The kernels at both ends of a run move whole packs.
  const auto in_packs = [](const TensorType& type) { return round_up(type.count(), widest<Half>); };

  for (const Block& block : schedule.blocks) add({stored(block.bytes / float_bytes), end, 0});
  for (const TensorType& type : schedule.inputs) {
    add({travels(type) ? stored(in_packs(type)) : 0, 0, 0});
    arrivals_.push_back(arrivals_.back() + (travels(type) ? round_up(type.bytes(), alignment) : 0));
  }
  for (const TensorType& type : schedule.outputs) {
    add({stored(in_packs(type)), end, end});
    departures_.push_back(departures_.back() + in_packs(type) * float_bytes);
  }
  set_lifetimes();

  constexpr std::size_t most_without_inbox = std::size_t{1} << 20U;
  const auto inbox_bytes =
      static_cast<int64_t>(input_bytes() > most_without_inbox ? input_bytes() : 0);
  first_inbox_ = blocks_.size();
  for (std::size_t i = 0; i < inboxes; ++i) add({inbox_bytes, 0, end});
  alarm_ = add({sizeof(int), 0, end});
  layout_ = lay_out(blocks_, alignment);
}

// A block stays alive through the tasks that may run concurrently with one of its users. If such a
// task reused the block's memory, it would have to wait for that user, and parallel branches would
// run one after another.
void Arena::set_lifetimes() {
  constexpr std::size_t reach = 32;  // So that a long branch does not keep all of its tensors.
  std::vector<Accesses> touched;
  touched.reserve(schedule_.tasks.size());
  for (const Task& task : schedule_.tasks) touched.push_back(accesses(task));
  const Order order(touched.size(), [&](std::size_t earlier, std::size_t later) {
    return conflict(touched[earlier], touched[later]);
  });
  for (std::size_t task = 0; task < touched.size(); ++task) {
    std::size_t beside = std::min(task + reach, touched.size() - 1);
    while (beside > task && order.follows(beside, task)) --beside;
    for (const Access& access : touched[task]) {
      Block& block = blocks_[access.block];
      block.first = std::min(block.first, static_cast<int64_t>(task + 1));
      block.last = std::max(block.last, static_cast<int64_t>(beside + 1));
    }
  }
  for (Block& block : blocks_) {
    if (block.first > block.last) block = {};  // Its tasks were fused or merged away.
  }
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

std::size_t Arena::block_of(const Operand& operand) const {
  if (operand.space == Space::arena) return operand.index;
  return schedule_.blocks.size() + operand.index +
         (operand.space == Space::output ? schedule_.inputs.size() : 0);
}

Access Arena::access(const Task& task, const Operand& operand) const {
  const Pixels pixels = pixels_of(task, operand);
  if (pixels.pitch == pixels.channels) return {block_of(operand)};
  const int64_t first = operand.offset / float_bytes;
  return {block_of(operand), false, {first, first + pixels.channels}};
}

Accesses Arena::accesses(const Task& task) const {
  Accesses all;
  for (const auto* operands : {&task.inputs, &task.outputs}) {
    for (const Operand& operand : *operands) {
      if (operand.space == Space::absent || operand.space == Space::constant) continue;
      all.push_back(access(task, operand));
      all.back().writes = operands == &task.outputs;
    }
  }
  return all;
}

bool Arena::conflict(const Accesses& first, const Accesses& second) const {
  return std::ranges::any_of(first, [&](const Access& a) {
    return std::ranges::any_of(
        second, [&](const Access& b) { return (a.writes || b.writes) && overlap(a, b); });
  });
}

/// Before the blocks are laid out, two different blocks never overlap.
bool Arena::overlap(const Access& a, const Access& b) const {
  if (a.block == b.block) return intersect(a.part, b.part);
  if (std::max(a.block, b.block) >= layout_.offsets.size()) return false;
  const auto place = [&](std::size_t block) {
    return Range{layout_.offsets[block], layout_.offsets[block] + blocks_[block].bytes};
  };
  return intersect(place(a.block), place(b.block));
}

std::span<std::byte> Arena::inbox(std::size_t which) const {
  return {addresses_[first_inbox_ + which], static_cast<std::size_t>(blocks_[first_inbox_].bytes)};
}

std::size_t Arena::add(const Block& block) {
  blocks_.push_back(block);
  return blocks_.size() - 1;
}

}  // namespace infer::cuda
