#include "engine/cpu/strided_operands.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace infer::cpu {
namespace {

using Space = Operand::Space;
using Copy = Rearrangement::Copy;

/// The first `length` steps of a walk through a copy's output, as a stride in its input.
struct Stretch {
  int64_t length;
  int64_t stride;
};

/// The longest even stretch of a walk of `length` steps of `stride`. Empty if the copy breaks the
/// walk up unevenly.
std::optional<Stretch> before(const Copy& copy, int64_t length, int64_t stride) {
  if (length == 1 || stride == 0) return Stretch{length, stride};
  for (const auto& [count, strides] : copy.loop.dimensions()) {
    const auto [from, to] = strides;
    if (stride < to || stride >= count * to) continue;
    const int64_t room = count * to / stride;
    if (stride % to != 0 || count * to % stride != 0 ||
        std::max(room, length) % std::min(room, length) != 0)
      break;
    return Stretch{std::min(room, length), stride / to * from};
  }
  return std::nullopt;
}

/// The product with its operand `side` taken from the input of `copy`, if strides can say that.
std::optional<MatrixProduct> through(MatrixProduct work, std::size_t side, const Copy& copy) {
  MatrixStrides& strides = side == 0 ? work.a : work.b;
  const auto rows = before(copy, side == 0 ? work.rows : work.depth, strides.row);
  const auto columns = before(copy, side == 0 ? work.depth : work.columns, strides.column);
  if (!rows || !columns ||
      rows->length * columns->length != work.depth * (side == 0 ? work.rows : work.columns))
    return std::nullopt;
  strides = {rows->stride, columns->stride};
  if (std::min(strides.row, strides.column) < 1 ||
      (strides.column != 1 && (side == 0 || strides.row != 1)))
    return std::nullopt;

  Shape shape;
  std::array<Shape, 3> batch_strides;
  const auto& axes = work.batch.dimensions();
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    for (int64_t done = 1; done < axis->length; done *= shape.front()) {
      const auto stretch = before(copy, axis->length / done, axis->strides[side] * done);
      if (!stretch) return std::nullopt;
      shape.insert(shape.begin(), stretch->length);
      for (std::size_t i = 0; i < batch_strides.size(); ++i)
        batch_strides[i].insert(batch_strides[i].begin(),
                                i == side ? stretch->stride : axis->strides[i] * done);
    }
  }
  work.batch = {shape, batch_strides};
  return work;
}

class Rewriter {
 public:
  explicit Rewriter(Schedule& schedule)
      : schedule_(schedule), writers_(schedule.blocks.size()), reads_(schedule.blocks.size()) {
    for (Task& task : schedule.tasks) {
      for (const Operand& input : task.inputs) {
        if (input.space == Space::arena) ++reads_[input.index];
      }
      for (const Operand& output : task.outputs) {
        if (output.space == Space::arena) writers_[output.index].push_back(&task);
      }
    }
  }

  /// Moves one operand back by one task. Returns whether it could.
  bool step_back(Task& task, std::size_t side, bool takes_factors) {
    Operand& operand = task.inputs[side];
    auto& work = std::get<MatrixProduct>(task.work);
    Task* writer = writer_of(operand);
    if (writer == nullptr || reads_[operand.index] != 1 || operand.offset != 0 ||
        !is_source(writer->inputs[0]))
      return false;
    int64_t offset = 0;
    const auto* moves = std::get_if<Rearrangement>(&writer->work);
    if (const auto factor = takes_factors ? positive_factor(*writer) : std::nullopt) {
      if (!std::isnormal(work.alpha * *factor)) return false;
      work.alpha *= *factor;
    } else if (moves != nullptr && !moves->fill && moves->copies.size() == writer->outputs.size()) {
      const auto copy = std::ranges::find_if(moves->copies, [&](const Copy& each) {
        const Operand& output = writer->outputs[each.output];
        return each.input == 0 && each.loop.count() == output.type.count() &&
               output.space == Space::arena && output.index == operand.index;
      });
      const auto strided = copy != moves->copies.end() ? through(work, side, *copy) : std::nullopt;
      if (!strided) return false;
      work = *strided;
      offset = copy->loop.at(0)[0] * int64_t{sizeof(float)};
    } else {
      return false;
    }
    reads_[operand.index] = 0;
    operand = writer->inputs[0];
    operand.offset += offset;
    if (operand.space == Space::arena && !is_unread(*writer)) ++reads_[operand.index];
    bypassed_.insert(writer);
    return true;
  }

  void drop_unread_tasks() {
    std::vector<Task> kept;
    for (Task& task : schedule_.tasks) {
      if (!bypassed_.contains(&task) || !is_unread(task)) kept.push_back(std::move(task));
    }
    schedule_.tasks = std::move(kept);
    std::vector<Block> blocks(schedule_.blocks.size());
    for (int64_t now = 0; const Task& task : schedule_.tasks) {
      for (const auto* operands : {&task.inputs, &task.outputs}) {
        for (const Operand& operand : *operands) {
          if (operand.space != Space::arena) continue;
          Block& block = blocks[operand.index];
          block = {schedule_.blocks[operand.index].bytes, block.bytes > 0 ? block.first : now, now};
        }
      }
      ++now;
    }
    schedule_.blocks = std::move(blocks);
  }

 private:
  [[nodiscard]] Task* writer_of(const Operand& operand) const {
    const bool has_one = operand.space == Space::arena && writers_[operand.index].size() == 1;
    return has_one && !writers_[operand.index][0]->inputs.empty() ? writers_[operand.index][0]
                                                                  : nullptr;
  }

  /// An attention takes the result of its softmax just as it is.
  [[nodiscard]] bool is_source(const Operand& operand) const {
    const Task* writer = writer_of(operand);
    return !operand.constant && !operand.type.quantization &&
           (writer == nullptr || !std::holds_alternative<Softmax>(writer->work));
  }

  [[nodiscard]] bool is_unread(const Task& task) const {
    return std::ranges::all_of(task.outputs, [&](const Operand& output) {
      return output.space == Space::arena && reads_[output.index] == 0;
    });
  }

  Schedule& schedule_;
  std::vector<std::vector<Task*>> writers_;  // This and the next are indexed by block.
  std::vector<int> reads_;
  std::set<const Task*> bypassed_;
};

}  // namespace

std::optional<float> positive_factor(const Task& task) {
  const auto* work = std::get_if<Arithmetic>(&task.work);
  const Tensor* operand = work != nullptr ? task.constant(1) : nullptr;
  if (operand == nullptr || operand->values<float>().size() != 1 ||
      work->activation.kind != Activation::Kind::none) {
    return std::nullopt;
  }
  const float number = operand->values<float>()[0];
  const float factor = work->operation == Operation::multiply ? number
                       : work->operation == Operation::divide ? 1 / number
                                                              : 0;
  return std::isnormal(factor) && factor > 0 ? std::optional(factor) : std::nullopt;
}

void read_operands_in_place(Schedule& schedule) {
  Rewriter rewriter(schedule);
  bool has_changed = false;
  for (std::size_t i = 0; i < schedule.tasks.size(); ++i) {
    Task& task = schedule.tasks[i];
    const auto* work = std::get_if<MatrixProduct>(&task.work);
    if (work == nullptr || task.constant(1) != nullptr || work->depth == 0) continue;
    const bool takes_factors = i + 1 < schedule.tasks.size() &&
                               std::holds_alternative<Softmax>(schedule.tasks[i + 1].work);
    for (const std::size_t side : {0, 1}) {
      while (rewriter.step_back(task, side, takes_factors)) has_changed = true;
    }
  }
  if (has_changed) rewriter.drop_unread_tasks();
}

}  // namespace infer::cpu
