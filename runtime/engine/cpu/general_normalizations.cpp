#include "engine/cpu/general.h"

namespace infer::cpu {

Step general_step(const Softmax& work, const Lowering& lowering) {
  const auto body = [work](const GeneralKernels& kernels, const Frame& frame, Range lines, int) {
    for_each_row(lines, work.inner > 1 ? work.inner : lines.end, [&](int64_t outer, Range inner) {
      const int64_t start = work.inner > 1 ? outer * work.length * work.inner + inner.begin
                                           : inner.begin * work.length;
      kernels.softmax(work.length, inner.end - inner.begin, {frame.in() + start, work.inner},
                      frame.out() + start, work.logarithm);
    });
  };
  return in_parts(lowering, work.outer * work.inner, work.length, body);
}

Step general_step(const Normalization& work, const Lowering& lowering) {
  // Threads take groups in bundles, or each would read only a sliver of every pixel.
  constexpr int64_t least_channels = 32;
  const int64_t channels = work.groups * work.width;
  const int64_t bundles = std::clamp<int64_t>(channels / least_channels, 1,
                                              std::min<int64_t>(work.groups, lowering.threads));
  const auto body = [=](const GeneralKernels& kernels, const Frame& frame, Range range,
                        int worker) {
    for_each_row(range, bundles, [&](int64_t outer, Range some) {
      const int64_t start = outer * work.length * channels;
      kernels.normalize(work,
                        {share(work.groups, bundles, some.begin).begin,
                         share(work.groups, bundles, some.end - 1).end},
                        {frame.in() + start, frame.in(1), frame.in(2), frame.out() + start},
                        frame.scratch<double>(worker));
    });
  };
  return in_parts(lowering, work.outer * bundles, work.length * channels / bundles, body,
                  work.length > 1 ? 2 * channels * int64_t{sizeof(double)} : 0);
}

Step general_step(const LocalResponse& work, const Lowering& lowering) {
  const auto body = [work](const GeneralKernels& kernels, const Frame& frame, Range pixels,
                           int worker) {
    LocalResponse some = work;
    some.pixels = pixels.end - pixels.begin;
    kernels.local_response(some, frame.in() + pixels.begin * work.channels,
                           frame.out() + pixels.begin * work.channels,
                           frame.scratch<float>(worker));
  };
  return in_parts(lowering, work.pixels, work.channels, body, 3 * work.channels * float_bytes);
}

}  // namespace infer::cpu
