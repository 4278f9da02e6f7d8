#include "engine/cuda/entrance.h"

#include <cmath>

#include "engine/cuda/launching.h"

namespace infer::cuda {
namespace {

using Space = Operand::Space;

/// An entrance under construction, as it absorbs one task after another.
struct Progress {
  Entrance entrance;
  int64_t channel_stride = 1;  ///< After the tasks so far. The kernel can only write a stride of 1.

  /// Whether this channel count and stride match those seen so far. The first call records them.
  bool has_channels(int64_t channels, int64_t stride) {
    if (entrance.channels > 1) return channels == entrance.channels && stride == channel_stride;
    entrance.channels = channels;
    entrance.plane = channel_stride = stride;
    return channels <= most_intake_channels;
  }

  static bool absorb(const auto& /*work*/, const Task& /*task*/) { return false; }
  static bool absorb(const Widening& /*work*/, const Task& /*task*/) { return true; }

  bool absorb(const Arithmetic& work, const Task& task) {
    const Tensor* operand = task.constant(1);
    if (operand == nullptr || work.activation.kind != Activation::Kind::none) return false;
    for (const auto& axis : work.loop.dimensions()) {
      if (axis.strides[1] != 0 && !has_channels(axis.length, axis.strides[0])) return false;
    }
    const std::span<const float> values = operand->values<float>();
    for (std::size_t c = 0; c < entrance.scales.size(); ++c) {
      const float value = values[c % values.size()];
      float& scale = entrance.scales[c];
      float& shift = entrance.shifts[c];
      switch (work.operation) {
        case Operation::add: shift += value; break;
        case Operation::subtract: shift -= value; break;
        case Operation::multiply:
          std::tie(scale, shift) = std::pair(scale * value, shift * value);
          break;
        case Operation::divide:
          std::tie(scale, shift) = std::pair(scale / value, shift / value);
          break;
        default: return false;
      }
      // If the shift is far larger than the scale, merging the steps would change the rounding.
      if (!std::isfinite(scale) || !(std::abs(shift) <= 1024 * std::abs(scale))) return false;
    }
    return true;
  }

  bool absorb(const Rearrangement& work, const Task& /*task*/) {
    if (work.fill || work.copies.size() != 1) return false;
    const StridedLoop<2>& loop = work.copies[0].loop;
    const int64_t channels = loop.row().length;
    const int64_t plane = loop.row().strides[0];
    if (plane <= 1 || loop.at(0) != StridedLoop<2>::Offsets{}) return false;
    const int64_t image = channels * plane;
    const StridedLoop<2> to_channels_last({loop.count() / image, plane, channels},
                                          {Shape{image, 1, plane}, Shape{image, channels, 1}});
    const auto same = [](const auto& a, const auto& b) {
      return a.length == b.length && a.strides == b.strides;
    };
    if (!std::ranges::equal(loop.dimensions(), to_channels_last.dimensions(), same) ||
        !has_channels(channels, plane)) {
      return false;
    }
    channel_stride = 1;
    return true;
  }
};

bool shares_memory(const Operand& a, const Operand& b) {
  return a.space == b.space && a.index == b.index;
}

/// The only task that reads `operand`, if its output is a whole block of `count` elements.
const Task* sole_reader(const Schedule& schedule, const Operand& operand, int64_t count) {
  std::vector<const Task*> readers;
  for (const Task& task : schedule.tasks) {
    for (const Operand& input : task.inputs) {
      if (shares_memory(input, operand)) readers.push_back(&task);
    }
  }
  if (readers.size() != 1 || !shares_memory(readers[0]->inputs[0], operand)) return nullptr;
  const Operand& output = readers[0]->outputs[0];
  const bool is_whole = output.space == Space::arena && output.type.count() == count &&
                        schedule.blocks[output.index].bytes == output.type.bytes();
  return is_whole ? readers[0] : nullptr;
}

Entrance take_entrance(Schedule& schedule, std::size_t input) {
  const TensorType& type = schedule.inputs[input];
  Progress progress{{input,
                     type,
                     {.name = fmt::format("input {}", input),
                      .operation = "Input",
                      .shape = type.shape,
                      .type = "fp32"}}};
  Entrance entrance = progress.entrance;
  Operand result{Space::input, input};
  std::vector<Operand> passed{result};
  while (const Task* task = sole_reader(schedule, passed.back(), type.count())) {
    if (!std::visit([&](const auto& work) { return progress.absorb(work, *task); }, task->work)) {
      break;
    }
    progress.entrance.summary.operation += " + " + task->summary.operation;
    progress.entrance.summary.shape = task->summary.shape;
    passed.push_back(task->outputs[0]);
    if (progress.channel_stride != 1) continue;
    entrance = progress.entrance;
    result = passed.back();
  }

  while (!shares_memory(passed.back(), result)) passed.pop_back();
  std::erase_if(schedule.tasks, [&](const Task& task) {
    return std::ranges::any_of(
        passed, [&](const auto& each) { return shares_memory(each, task.outputs[0]); });
  });
  for (Task& task : schedule.tasks) {
    for (Operand& operand : task.inputs) {
      if (!shares_memory(operand, result)) continue;
      operand.space = Space::input;
      operand.index = input;
    }
  }
  return entrance;
}

}  // namespace

std::vector<Entrance> take_entrances(Schedule& schedule) {
  std::vector<Entrance> entrances;
  for (std::size_t i = 0; i < schedule.inputs.size(); ++i) {
    if (travels(schedule.inputs[i])) entrances.push_back(take_entrance(schedule, i));
  }
  return entrances;
}

Launches intake(Elements elements, const Entrance& entrance, std::size_t offset, void* output) {
  const auto make = [&]<typename From, typename T, bool Planar>() -> Launches {
    Intake<From, T, Planar> body{narrow(divide_up(entrance.type.count(), widest<T>)),
                                 nullptr,
                                 as<T>(output),
                                 elements.alarm,
                                 narrow(entrance.type.count()),
                                 narrow(entrance.channels),
                                 narrow(entrance.plane),
                                 {},
                                 {}};
    std::ranges::copy(entrance.scales, body.scales);
    std::ranges::copy(entrance.shifts, body.shifts);
    return launching(body, [offset](auto& placed, const Queue& queue) {
      placed.input = reinterpret_cast<const From*>(queue.inputs + offset);
    });
  };
  return with_element(elements.precision, [&]<typename T>(T) {
    const auto from = [&]<typename From>(From) {
      return entrance.plane > 1 ? make.template operator()<From, T, true>()
                                : make.template operator()<From, T, false>();
    };
    return entrance.type.element == DataType::uint8 ? from(std::uint8_t{}) : from(float{});
  });
}

}  // namespace infer::cuda
