// The first step on each input after its upload: widening, normalising and transposing.
#pragma once

#include <array>
#include <vector>

#include "engine/backend/schedule.h"
#include "engine/cuda/element.h"
#include "engine/cuda/kernels/layouts.h"
#include "engine/cuda/queue.h"

namespace infer::cuda {

/// Whether an input is sent to the GPU. Inputs of other types only decide shapes.
inline bool travels(const TensorType& type) {
  return (type.element == DataType::float32 || type.element == DataType::uint8) && type.count() > 0;
}

/// The first step on one input: computes `input * scales + shifts` for each channel, and writes the
/// result channels-last.
struct Entrance {
  std::size_t input = 0;
  TensorType type{};
  Plan::Step summary{};
  int64_t channels = 1;
  int64_t plane = 1;  ///< The input's channel stride: 1 if its channels are already last.
  std::array<float, most_intake_channels> scales{1, 1, 1, 1};
  /// Adding -0 changes no value, not even the sign of a zero.
  std::array<float, most_intake_channels> shifts{-0.0F, -0.0F, -0.0F, -0.0F};
};

/// Makes an entrance for each input that travels(). The entrance absorbs the tasks that only widen,
/// normalise or transpose a picture, and the remaining tasks read its result as that input. The
/// lifetimes of the schedule's blocks are not updated.
std::vector<Entrance> take_entrances(Schedule& schedule);

/// Launches an entrance, which reads at `offset` in Queue::inputs. Raises the alarm, if there is
/// one, for a value that is NaN or too large.
Launches intake(Elements elements, const Entrance& entrance, std::size_t offset, void* output);

}  // namespace infer::cuda
