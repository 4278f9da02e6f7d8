// Integer arithmetic for sizes and indices.
#pragma once

#include <cstdint>

namespace infer {

using std::int64_t;

/// The indices `begin` to `end - 1`.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;
};

/// For `value >= 0` and `divisor > 0`.
constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// Part `index` of `count` items cut into `parts` whose sizes differ by one at most.
constexpr Range share(int64_t count, int64_t parts, int64_t index) {
  return {count * index / parts, count * (index + 1) / parts};
}

}  // namespace infer
