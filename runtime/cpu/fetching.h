// What a step asks the product kernel to fetch ahead.
#pragma once

#include <array>

#include "cpu/kernels/kernels.h"

namespace infer::cpu {

/// Whether a convolution's maps are so large that they are likely to be in memory, not in a cache.
inline bool outgrows_cache(const Convolution& work) {
  constexpr int64_t cached_floats = 1 << 20;
  const int64_t image_floats = work.y.input * work.x.input * work.group_inputs +
                               work.y.output * work.x.output * work.group_outputs;
  return work.batch * work.groups * image_floats > cached_floats;
}

/// Some `pixels` and `channels` of a map that may be null.
inline Upcoming::Region region(const float* map, int64_t pitch, Range pixels, Range channels) {
  const int64_t count = pixels.end - pixels.begin;
  if (map == nullptr || count <= 0) return {};
  const float* first = map + pixels.begin * pitch + channels.begin;
  const int64_t length = channels.end - channels.begin;
  return length == pitch ? Upcoming::Region{first, 1, count * length, 0}
                         : Upcoming::Region{first, count, length, pitch};
}

/// Spreads the fetching of some regions evenly over this many tiles of products.
inline Upcoming spread(const std::array<Upcoming::Region, Upcoming::max_regions>& regions,
                       int64_t tiles) {
  Upcoming upcoming;
  int64_t lines = 0;
  for (std::size_t i = 0; i < regions.size(); ++i) {
    upcoming.regions[i] = regions[i];
    lines += regions[i].pixels * divide_up(regions[i].channels, Upcoming::line_floats);
  }
  upcoming.lines_a_tile = divide_up(lines, tiles);
  return upcoming;
}

}  // namespace infer::cpu
