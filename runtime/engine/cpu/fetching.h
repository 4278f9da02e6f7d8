// What a step asks the product kernel to fetch ahead.
#pragma once

#include <array>

#include "engine/cpu/layer.h"

namespace infer::cpu {

/// Whether a layer's maps are so large that they are likely to be in memory, not in a cache.
inline bool outgrows_cache(const Layer& layer) {
  constexpr int64_t cached_bytes = 4 << 20;
  const Convolution& work = layer.work();
  const int64_t image_elements = work.y.input * work.x.input * work.group_inputs +
                                 work.y.output * work.x.output * work.group_outputs;
  return work.batch * work.groups * image_elements * size_of(layer.input(nullptr).element) >
         cached_bytes;
}

/// The memory of these `pixels` and `channels` of `map`. The region is empty if the map is absent.
template <typename Byte>
Upcoming::Region region(Pixels<Byte> map, Range pixels, Range channels) {
  const int64_t count = pixels.end - pixels.begin;
  if (map.data == nullptr || count <= 0) return {};
  const std::byte* first = map.from(pixels.begin, channels.begin).data;
  const int64_t bytes = (channels.end - channels.begin) * size_of(map.element);
  return bytes == map.stride ? Upcoming::Region{first, 1, count * bytes, 0}
                             : Upcoming::Region{first, count, bytes, map.stride};
}

/// Spreads the prefetching of `regions` evenly over the next `tiles` tiles of a product.
inline Upcoming spread(const std::array<Upcoming::Region, Upcoming::max_regions>& regions,
                       int64_t tiles) {
  Upcoming upcoming;
  int64_t lines = 0;
  for (std::size_t i = 0; i < regions.size(); ++i) {
    upcoming.regions[i] = regions[i];
    lines += regions[i].pixels * divide_up(regions[i].bytes, Upcoming::line_bytes);
  }
  upcoming.lines_a_tile = divide_up(lines, tiles);
  return upcoming;
}

}  // namespace infer::cpu
