#include "engine/cuda/siblings.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace infer::cuda {
namespace {

using Space = Operand::Space;

/// The pitch with which the task reads input `index`, or null if it cannot read a channel slice.
int64_t* pitch_of(Task& task, std::size_t index) {
  if (auto* work = std::get_if<Convolution>(&task.work)) {
    return index == 0                ? &work->input_pitch
           : index == residual_input ? &work->residual_pitch
                                     : nullptr;
  }
  auto* work = std::get_if<Pooling>(&task.work);
  return work != nullptr && index == 0 ? &work->input_pitch : nullptr;
}

struct Reader {
  Operand* operand;
  int64_t* pitch;
};

using Readers = std::map<std::size_t, std::vector<Reader>>;  // By block.

Readers readers_of(Schedule& schedule) {
  Readers readers;
  for (Task& task : schedule.tasks) {
    for (std::size_t i = 0; i < task.inputs.size(); ++i) {
      if (task.inputs[i].space != Space::arena) continue;
      readers[task.inputs[i].index].push_back({&task.inputs[i], pitch_of(task, i)});
    }
  }
  return readers;
}

bool may_merge(const Task& task, const Schedule& schedule, Readers& readers) {
  constexpr int64_t most_outputs = 1 << 18;
  constexpr int64_t pack = 8;  // So that every slice stays aligned.
  const auto* work = std::get_if<Convolution>(&task.work);
  const Operand& output = task.outputs[0];
  if (work == nullptr || !is_pointwise(*work) || task.has(residual_input) ||
      task.inputs[0].constant || task.constant(bias_input) == nullptr ||
      output.space != Space::arena || schedule.blocks[output.index].bytes != output.type.bytes()) {
    return false;
  }
  // A reader with another pitch sees the tensor through a reshape.
  const auto takes_slices = [&](const Reader& reader) {
    return reader.pitch != nullptr && *reader.pitch == work->group_outputs;
  };
  return output.type.count() <= most_outputs && work->group_outputs % pack == 0 &&
         std::ranges::all_of(readers[output.index], takes_slices);
}

/// A key that is equal for convolutions that can merge.
auto family_of(const Task& task) {
  const auto& work = std::get<Convolution>(task.work);
  const Operand& input = task.inputs[0];
  return std::tuple(input.space, input.index, input.offset, input.type.shape, work.activation.kind,
                    std::bit_cast<int>(work.activation.alpha),
                    std::bit_cast<int>(work.activation.beta));
}

/// The first sibling takes over the work of all, and the others are left with no outputs.
void merge(std::span<Task* const> siblings, Schedule& schedule, Readers& readers,
           Weights& weights) {
  const auto channels_of = [](const Task* task) {
    return std::get<Convolution>(task->work).group_outputs;
  };
  int64_t channels = 0;
  for (const Task* sibling : siblings) channels += channels_of(sibling);
  Task merged = *siblings[0];
  auto& work = std::get<Convolution>(merged.work);
  work.group_outputs = work.output_pitch = channels;
  Operand& output = merged.outputs[0];
  output.type.shape.back() = merged.summary.shape.back() = channels;
  schedule.blocks[output.index].bytes = output.type.bytes();

  for (const std::size_t input : {weights_input, bias_input}) {
    std::vector<Tensor> parts;
    for (const Task* sibling : siblings) parts.push_back(*sibling->constant(input));
    const Tensor whole = weights.joined(parts);
    merged.inputs[input].type.shape = whole.shape();
    merged.inputs[input].constant = whole;
  }
  int64_t first_channel = 0;
  for (Task* sibling : siblings) {
    for (const Reader& reader : readers[sibling->outputs[0].index]) {
      reader.operand->index = output.index;
      reader.operand->offset += first_channel * int64_t{sizeof(float)};
      *reader.pitch = channels;
    }
    if (first_channel > 0) {
      merged.summary.name += ", " + sibling->summary.name;
      merged.summary.flops += sibling->summary.flops;
    }
    first_channel += channels_of(sibling);
    sibling->outputs.clear();
  }
  *siblings[0] = std::move(merged);
}

}  // namespace

void merge_siblings(Schedule& schedule, Weights& weights) {
  Readers readers = readers_of(schedule);
  std::map<decltype(family_of(Task{})), std::vector<Task*>> families;
  for (Task& task : schedule.tasks) {
    if (may_merge(task, schedule, readers)) families[family_of(task)].push_back(&task);
  }
  for (const auto& [family, siblings] : families) {
    if (siblings.size() < 2) continue;
    merge(siblings, schedule, readers, weights);
    readers = readers_of(schedule);
  }
  std::erase_if(schedule.tasks, [](const Task& task) { return task.outputs.empty(); });
}

}  // namespace infer::cuda
