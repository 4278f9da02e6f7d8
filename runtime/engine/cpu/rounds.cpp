#include "engine/cpu/rounds.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace infer::cpu {
namespace {

using Space = Operand::Space;

bool varies(const Operand& operand) {
  return operand.space != Space::absent && operand.space != Space::constant;
}

/// The first of `parts` equal pieces of `loop`. Empty unless every later piece is the same walk
/// over the next piece of each operand that varies.
template <std::size_t N>
std::optional<StridedLoop<N>> first_part(const StridedLoop<N>& loop, int64_t parts,
                                         const std::array<const Operand*, N>& operands) {
  Shape shape;
  std::array<Shape, N> strides;
  for (const auto& dimension : loop.dimensions()) {
    shape.push_back(dimension.length);
    for (std::size_t i = 0; i < N; ++i) strides[i].push_back(dimension.strides[i]);
  }
  if (shape[0] % parts != 0) return std::nullopt;
  for (std::size_t i = 0; i < N; ++i) {
    const int64_t whole = varies(*operands[i]) ? operands[i]->type.count() : 0;
    if (shape[0] * strides[i][0] != whole) return std::nullopt;
  }
  shape[0] /= parts;
  return StridedLoop<N>(shape, strides, loop.at(0));
}

/// Cuts work down to the first of `parts` of its batch. Returns false if that cannot be done.
struct Shrink {
  const Task& task;
  int64_t parts;

  bool operator()(Convolution& work) const {
    work.batch /= parts;
    const auto is_shared = [&](std::size_t input) { return task.constant(input) != nullptr; };
    return !is_shared(0) && is_shared(weights_input) &&
           is_shared(bias_input) == task.has(bias_input) && !is_shared(residual_input);
  }
  bool operator()(Pooling& work) const { return divide(work.batch); }
  bool operator()(Mapping& work) const { return divide(work.count); }
  bool operator()(Widening& work) const { return divide(work.count); }
  bool operator()(Conversion& work) const { return divide(work.count); }
  bool operator()(Lookup& work) const { return divide(work.count); }
  bool operator()(LocalResponse& work) const { return divide(work.pixels); }
  bool operator()(Resampling& work) const { return divide(work.outer); }
  bool operator()(Normalization& work) const {
    return std::none_of(task.inputs.begin() + 1, task.inputs.end(), varies) && divide(work.outer);
  }
  bool operator()(Arithmetic& work) const {
    return cut(work.loop, {&task.inputs[0], &task.inputs[1], &task.outputs[0]});
  }
  bool operator()(Reduction& work) const {
    work.outputs /= parts;
    return cut(work.loop, {&task.inputs[0], &task.outputs[0]});
  }
  bool operator()(Rearrangement& work) const {
    work.fill_count /= parts;
    return std::ranges::all_of(work.copies, [&](Rearrangement::Copy& copy) {
      return cut(copy.loop, {&task.inputs[copy.input], &task.outputs[copy.output]});
    });
  }
  /// No other work is cut. A fully connected layer, for example, is faster with all its rows at
  /// once.
  template <typename Other>
  bool operator()(Other& /*work*/) const {
    return false;
  }

  /// `count` is the product of some leading axes, which may be none.
  bool divide(int64_t& count) const { return std::exchange(count, count / parts) % parts == 0; }

  template <std::size_t N>
  bool cut(StridedLoop<N>& loop, const std::array<const Operand*, N>& operands) const {
    const auto part = first_part(loop, parts, operands);
    if (part) loop = *part;
    return part.has_value();
  }
};

/// Whether every operand that varies has the batch as its first axis, and no image affects another.
bool treats_images_alone(const Task& task, int64_t batch) {
  const auto has_batch = [&](const Operand& operand) {
    return !varies(operand) || (operand.type.shape.size() > 1 && operand.type.shape[0] == batch);
  };
  Work work = task.work;
  return std::ranges::any_of(task.inputs, varies) && std::ranges::all_of(task.inputs, has_batch) &&
         std::ranges::all_of(task.outputs, has_batch) && std::visit(Shrink{task, batch}, work);
}

int64_t touched_bytes(const Task& task) {
  int64_t bytes = 0;
  for (const auto* operands : {&task.inputs, &task.outputs}) {
    for (const Operand& operand : *operands) bytes += varies(operand) ? operand.type.bytes() : 0;
  }
  return bytes;
}

void shrink(Task& task, int64_t parts) {
  std::visit(Shrink{task, parts}, task.work);
  for (auto* operands : {&task.inputs, &task.outputs}) {
    for (Operand& operand : *operands) {
      if (varies(operand)) operand.type.shape[0] /= parts;
    }
  }
}

}  // namespace

int64_t Rounds::step(const Operand& operand, const Schedule& schedule) const {
  switch (operand.space) {
    case Space::input: return schedule.inputs[operand.index].bytes() / count;
    case Space::output: return schedule.outputs[operand.index].bytes() / count;
    case Space::arena: return block_steps[operand.index];
    default: return 0;
  }
}

Rounds split_batch(Schedule& schedule, int64_t cache_bytes) {
  if (schedule.inputs.empty() || schedule.inputs[0].shape.empty()) return {};
  const int64_t batch = schedule.inputs[0].shape[0];
  if (batch <= 1) return {};

  // Where the maps have become small, the whole batch shares one reading of the weights.
  Rounds rounds;
  int64_t most_bytes = 0;
  for (std::size_t i = 0;
       i < schedule.tasks.size() && treats_images_alone(schedule.tasks[i], batch); ++i) {
    const int64_t bytes = touched_bytes(schedule.tasks[i]);
    if (bytes > cache_bytes / 4) rounds.tasks = i + 1;
    most_bytes = std::max(most_bytes, bytes);
  }
  if (most_bytes <= cache_bytes) return {};
  rounds.count = std::min(batch, divide_up(most_bytes, cache_bytes));
  while (batch % rounds.count != 0) ++rounds.count;

  for (std::size_t i = 0; i < rounds.tasks; ++i) shrink(schedule.tasks[i], rounds.count);
  const auto end = static_cast<int64_t>(rounds.tasks);
  for (Block& block : schedule.blocks) {
    const bool outlives = block.first < end && block.last >= end;
    rounds.block_steps.push_back(outlives ? block.bytes / rounds.count : 0);
    if (outlives) block.first = 0;  // An earlier round's part must survive the next round.
    if (block.last < end) block.bytes /= rounds.count;
  }
  return rounds;
}

}  // namespace infer::cpu
