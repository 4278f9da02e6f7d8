// What happens to an input between the bus and the first layer.
#pragma once

#include <array>
#include <vector>

#include "engine/backend/schedule.h"
#include "engine/cuda/element.h"
#include "engine/cuda/kernels/layouts.h"
#include "engine/cuda/queue.h"

namespace infer::cuda {

/// Whether an input crosses the bus. One of another type can only decide shapes: no kernel reads
/// it.
inline bool travels(const TensorType& type) {
  return (type.element == DataType::float32 || type.element == DataType::uint8) && type.count() > 0;
}

/// `input * scales + shifts`, by channel, and with the channels last.
struct Entrance {
  std::size_t input = 0;
  TensorType type{};
  Plan::Step summary{};
  int64_t channels = 1;
  int64_t plane = 1;  ///< The distance between two channels as they arrive: 1 if they are last.
  std::array<float, most_intake_channels> scales{1, 1, 1, 1};
  std::array<float, most_intake_channels> shifts{-0.0F, -0.0F, -0.0F,
                                                 -0.0F};  // Adding it is exact.
};

/// An entrance for each input that travels. It takes over the tasks that only widen, normalise or
/// transpose a picture, and the rest then find the result as that input. The lifetimes of the
/// schedule's blocks are not kept up.
std::vector<Entrance> take_entrances(Schedule& schedule);

/// Reads at `offset` in Queue::inputs. Raises the alarm, if there is one, for what is not finite.
Launches intake(Elements elements, const Entrance& entrance, std::size_t offset, void* output);

}  // namespace infer::cuda
