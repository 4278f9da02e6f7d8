// Convolutions that become ordinary 2-D ones once their input is gathered into another form.
#pragma once

#include "engine/cpu/step.h"

namespace infer::cpu {

/// A 2-D convolution over a map that never exists whole. Its step gathers a few images of the map
/// into scratch memory, runs whichever step suits `work` on them while they are in cache, and goes
/// on to the next few.
struct GatheredLayer {
  /// Over the whole gathered map, whose `input_pitch` is its channels. The task's weights must be
  /// this convolution's weights too, in the order in which they are stored.
  Convolution work;
  std::size_t bias = bias_input;  ///< The task's input that holds the bias.
  bool has_residual = false;      ///< Whether the task's `residual_input` is added.
  /// Writes one row of the gathered map. `row` counts through all images.
  std::function<void(const Frame& frame, int64_t row, float* to)> gather;
};

Step gathered_step(const GatheredLayer& whole, const Task& task, const Lowering& lowering);

}  // namespace infer::cpu
