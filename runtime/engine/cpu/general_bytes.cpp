// Work on quantised tensors outside layers and pools.
#include <cstring>

#include "engine/cpu/general.h"
#include "engine/cpu/layer.h"

namespace infer::cpu {
namespace {

/// A step that calls `body(frame, range)` on shares of `count` elements.
template <typename Body>
Step in_shares(std::string kernel, const Lowering& lowering, int64_t count, Body body) {
  const int64_t parts = lowering.parts(count, count / lowering.kernels.tuned.lanes);
  return {std::move(kernel), [=](const Frame& frame) {
            frame.team.for_each(parts, [&](int64_t part, int /*worker*/) {
              body(frame, share(count, parts, part));
            });
          }};
}

}  // namespace

Step bytes_step(const Conversion& work, const Task& task, const Lowering& lowering) {
  const TensorType& input = task.inputs[0].type;
  const TensorType& output = task.outputs[0].type;
  return in_shares("convert", lowering, work.count,
                   [from = element_of(input), to = element_of(output),
                    quantization = (input.quantization ? input : output).quantization.value(),
                    &kernels = lowering.kernels.tuned](const Frame& frame, Range range) {
                     kernels.convert(range.end - range.begin, 1,
                                     source(frame.in(), 1, from).from(range.begin),
                                     target(frame.out(), 1, to).from(range.begin), quantization);
                   });
}

Step bytes_step(const Lookup& work, const Task& /*task*/, const Lowering& lowering) {
  return in_shares("table", lowering, work.count,
                   [&kernels = lowering.kernels.tuned](const Frame& frame, Range range) {
                     kernels.look_up(range.end - range.begin, frame.in<std::uint8_t>(1),
                                     frame.in<std::uint8_t>() + range.begin,
                                     frame.out<std::uint8_t>() + range.begin);
                   });
}

Step bytes_step(const Rearrangement& work, const Task& /*task*/, const Lowering& lowering) {
  int64_t count = 1;
  for (const auto& copy : work.copies) count = std::max(count, copy.loop.count());
  return in_shares("copy", lowering, count, [=](const Frame& frame, Range range) {
    for (const Rearrangement::Copy& copy : work.copies) {
      const auto step = [&](int64_t at) {  // The same share of each copy.
        return static_cast<int64_t>(static_cast<double>(at) / static_cast<double>(count) *
                                    static_cast<double>(copy.loop.count()));
      };
      copy.loop.for_each_run({step(range.begin), step(range.end)},
                             [&](const auto& at, int64_t length) {
                               std::memcpy(frame.out<std::byte>(copy.output) + at[1],
                                           frame.in<std::byte>(copy.input) + at[0], length);
                             });
    }
  });
}

}  // namespace infer::cpu
