#pragma once

#include "engine/ops/geometry.h"

namespace infer::cpu {

// These are static because each instruction set needs its own copy.

/// The input position under the first tap of `output`. It is negative in the padding.
static constexpr int64_t window_start(const Axis& axis, int64_t output) {
  return output * axis.stride - axis.pad_before;
}

/// The input positions that the windows of these outputs span.
static constexpr Range inputs_under(const Axis& axis, Range outputs) {
  const auto inside = [&](int64_t at) { return at < 0 ? 0 : at > axis.input ? axis.input : at; };
  return {inside(window_start(axis, outputs.begin)),
          inside(window_start(axis, outputs.end - 1) + (axis.kernel - 1) * axis.dilation + 1)};
}

/// `axis` for only these outputs, over only the inputs under them.
static constexpr Axis part_of(Axis axis, Range outputs) {
  const Range inputs = inputs_under(axis, outputs);
  axis.pad_before = inputs.begin - window_start(axis, outputs.begin);
  axis.input = inputs.end - inputs.begin;
  axis.output = outputs.end - outputs.begin;
  return axis;
}

/// Whether the window of `output` touches no padding.
static constexpr bool is_inside(const Axis& axis, int64_t output) {
  const int64_t start = window_start(axis, output);
  return start >= 0 && start + (axis.kernel - 1) * axis.dilation < axis.input;
}

/// The taps of `output` that fall on the input positions in `span`.
static constexpr Range taps_within(const Axis& axis, int64_t output, Range span) {
  const int64_t start = window_start(axis, output);
  const auto taps_before = [&](int64_t position) {
    if (position <= start) return int64_t{0};
    if (position > start + (axis.kernel - 1) * axis.dilation) return axis.kernel;
    return axis.dilation == 1 ? position - start : divide_up(position - start, axis.dilation);
  };
  return {taps_before(span.begin), taps_before(span.end)};
}

/// The taps of `output` that fall on the input and not on its padding.
static constexpr Range inner_taps(const Axis& axis, int64_t output) {
  return taps_within(axis, output, {0, axis.input});
}

/// What the sum over the window of output (y, x) is multiplied by to give its average.
static constexpr float average_scale(const Pooling& work, int64_t y, int64_t x) {
  const auto counted = [&](const Axis& axis, int64_t output) {
    const Range taps =
        work.kind == Pooling::Kind::padded_average
            ? taps_within(axis, output, {-axis.pad_before, axis.input + axis.pad_after})
            : inner_taps(axis, output);
    return taps.end - taps.begin;
  };
  const int64_t count = counted(work.y, y) * counted(work.x, x);
  return count > 0 ? 1 / static_cast<float>(count) : 0;
}

}  // namespace infer::cpu
