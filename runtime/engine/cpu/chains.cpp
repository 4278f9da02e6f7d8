#include "engine/cpu/chains.h"

#include <algorithm>
#include <utility>

namespace infer::cpu {
namespace {

using Space = Operand::Space;

/// Whether the first input of the task after `index` is all that reads the output of task `index`.
bool hands_over(const Schedule& schedule, std::size_t index) {
  const Task& task = schedule.tasks[index];
  const Task& next = schedule.tasks[index + 1];
  const Operand& output = task.outputs[0];
  if (task.outputs.size() != 1 || output.space != Space::arena || next.inputs.empty()) return false;
  const auto shares_block = [&](const Operand& operand) {
    return operand.space == Space::arena && operand.index == output.index;
  };
  const Block& block = schedule.blocks[output.index];
  return std::cmp_equal(block.first, index) && block.last == block.first + 1 &&
         block.bytes == output.type.bytes() && shares_block(next.inputs[0]) &&
         next.inputs[0].type == output.type &&
         std::ranges::count_if(next.inputs, shares_block) == 1;
}

Task merged(std::span<Task> chain) {
  Task result = std::move(chain[0]);
  for (std::size_t link = 1; link < chain.size(); ++link) {
    const Task& task = chain[link];
    result.inputs.resize(chained_input(link, 1));
    result.inputs.insert(result.inputs.end(), task.inputs.begin() + 1, task.inputs.end());
    result.outputs = task.outputs;
    result.summary.operation += ", " + task.summary.operation;
    result.summary.shape = task.summary.shape;
    result.summary.flops += task.summary.flops;
  }
  return result;
}

}  // namespace

Chain chain_from(const Schedule& schedule, std::size_t first, std::size_t limit) {
  const Chain rest = Chain(schedule.tasks).subspan(first);
  std::size_t length = 1;
  while (length < std::min(limit, rest.size()) && hands_over(schedule, first + length - 1))
    ++length;
  return rest.first(length);
}

void merge_chains(Schedule& schedule, std::span<const std::size_t> lengths) {
  std::vector<Task> tasks;
  std::vector<int64_t> new_index;
  for (const std::size_t length : lengths) {
    const auto chain = std::span(schedule.tasks).subspan(new_index.size(), length);
    for (const Task& inner : chain.first(length - 1)) {
      schedule.blocks[inner.outputs[0].index].bytes = 0;
    }
    new_index.insert(new_index.end(), length, std::ssize(tasks));
    tasks.push_back(merged(chain));
  }
  for (Block& block : schedule.blocks) {
    block = {block.bytes, new_index[block.first], new_index[block.last]};
  }
  schedule.tasks = std::move(tasks);
}

}  // namespace infer::cpu
