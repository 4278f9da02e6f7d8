// The steps on the general kernels: one for each kind of work, in all of its forms.
#pragma once

#include "engine/cpu/step.h"

namespace infer::cpu {

// general_arrays.cpp
Step general_step(const Mapping& work, const Lowering& lowering);
Step general_step(const Widening& work, const Lowering& lowering);
Step general_step(const Arithmetic& work, const Lowering& lowering);
Step general_step(const Reduction& work, const Lowering& lowering);
Step general_step(const Rearrangement& work, const Lowering& lowering);

// general_bytes.cpp
Step bytes_step(const Conversion& work, const Task& task, const Lowering& lowering);
Step bytes_step(const Lookup& work, const Task& task, const Lowering& lowering);
/// The innermost stride of every copy must be 1.
Step bytes_step(const Rearrangement& work, const Task& task, const Lowering& lowering);

// general_normalizations.cpp
Step general_step(const Softmax& work, const Lowering& lowering);
Step general_step(const Normalization& work, const Lowering& lowering);
Step general_step(const LocalResponse& work, const Lowering& lowering);

// general_product.cpp, general_resampling.cpp, general_windows.cpp
Step general_step(const MatrixProduct& work, const Lowering& lowering);
Step general_step(const Resampling& work, const Lowering& lowering);
Step general_step(const Convolution& work, const Lowering& lowering);
Step general_step(const Pooling& work, const Lowering& lowering);

// lower_sampling.cpp, lower_volumes.cpp
Step general_step(const GridSampling& work, const Lowering& lowering);
Step general_step(const RegionPooling& work, const Lowering& lowering);
Step general_step(const DeformedConvolution& work, const Task& task, const Lowering& lowering);
Step general_step(const VolumeConvolution& work, const Task& task, const Lowering& lowering);

// lower_recurrence.cpp
Step general_step(const Recurrence& work, const Lowering& lowering);

/// A step that calls `body(kernels, frame, range, worker)` on shares of `count` items of `size`
/// floats each.
template <typename Body>
Step in_parts(const Lowering& lowering, int64_t count, int64_t size, Body body,
              int64_t scratch_bytes = 0) {
  const int64_t parts = lowering.parts(count, count * size / 2);
  const auto run = [=, &kernels = lowering.kernels.general](const Frame& frame) {
    frame.team.for_each(parts, [&](int64_t part, int worker) {
      body(kernels, frame, share(count, parts, part), worker);
    });
  };
  return {"eigen", run, scratch_bytes};
}

/// Calls `visit(row, columns)` for each row of `width` items that `items` reaches into.
template <typename Visit>
void for_each_row(Range items, int64_t width, const Visit& visit) {
  for (int64_t row = items.begin / width; row * width < items.end; ++row) {
    visit(row, Range{std::max<int64_t>(0, items.begin - row * width),
                     std::min(width, items.end - row * width)});
  }
}

}  // namespace infer::cpu
