// The exact problem is NP-hard. Placing the largest block first, each as low as it fits, reaches
// the lower bound on most networks. Where it does not, the block that ended up highest is moved
// forward in the order and the placement is tried again.
#include "plan/arena.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace infer {
namespace {

using Indices = std::vector<std::size_t>;

/// For each block, the others that are alive with it.
struct Conflicts {
  std::vector<Indices> of;
  int64_t count = 0;
  int64_t peak_live_bytes = 0;
};

template <typename Key>
Indices sorted_by(std::span<const Block> blocks, Key key) {
  Indices order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t block) { return std::pair(key(blocks[block]), block); });
  return order;
}

Conflicts find_conflicts(std::span<const Block> blocks) {
  Conflicts conflicts{.of = std::vector<Indices>(blocks.size())};
  Indices alive;
  for (const std::size_t block : sorted_by(blocks, [](const Block& b) { return b.first; })) {
    std::erase_if(alive,
                  [&](std::size_t other) { return blocks[other].last < blocks[block].first; });
    int64_t live_bytes = blocks[block].bytes;
    for (const std::size_t other : alive) {
      conflicts.of[block].push_back(other);
      conflicts.of[other].push_back(block);
      live_bytes += blocks[other].bytes;
    }
    alive.push_back(block);
    conflicts.count += std::ssize(alive);
    conflicts.peak_live_bytes = std::max(conflicts.peak_live_bytes, live_bytes);
  }
  return conflicts;
}

ArenaLayout place(std::span<const Block> blocks, const Conflicts& conflicts, const Indices& order) {
  constexpr int64_t unplaced = -1;
  ArenaLayout layout{.offsets = std::vector<int64_t>(blocks.size(), unplaced),
                     .peak_live_bytes = conflicts.peak_live_bytes};
  std::vector<Range> taken;
  for (const std::size_t block : order) {
    taken.clear();
    for (const std::size_t other : conflicts.of[block]) {
      const int64_t offset = layout.offsets[other];
      if (offset != unplaced) taken.push_back({offset, offset + blocks[other].bytes});
    }
    std::ranges::sort(taken, {}, &Range::begin);
    int64_t offset = 0;
    for (const Range& range : taken) {
      if (offset + blocks[block].bytes <= range.begin) break;
      offset = std::max(offset, range.end);
    }
    layout.offsets[block] = offset;
    layout.bytes = std::max(layout.bytes, offset + blocks[block].bytes);
  }
  return layout;
}

}  // namespace

ArenaLayout lay_out(std::span<const Block> blocks, int64_t alignment) {
  std::vector<Block> aligned(blocks.begin(), blocks.end());
  for (Block& block : aligned) block.bytes = round_up(block.bytes, alignment);
  const Conflicts conflicts = find_conflicts(aligned);

  Indices order = sorted_by(aligned, [](const Block& block) { return -block.bytes; });
  ArenaLayout layout = place(aligned, conflicts, order);
  ArenaLayout best = layout;

  // The search stops within 2% of the bound, or after a few milliseconds' worth of conflicts.
  const int64_t good_enough = conflicts.peak_live_bytes + conflicts.peak_live_bytes / 50;
  std::minstd_rand random;  // Seeded by default, so a model always gets the same plan.
  for (int64_t budget = 500'000; budget > 0 && best.bytes > good_enough;
       budget -= conflicts.count) {
    const auto highest = std::ranges::max_element(
        order, {}, [&](std::size_t block) { return layout.offsets[block] + aligned[block].bytes; });
    const auto earlier =
        order.begin() + static_cast<int64_t>(random()) % (highest - order.begin() + 1);
    std::rotate(earlier, highest, highest + 1);
    layout = place(aligned, conflicts, order);
    if (layout.bytes < best.bytes) best = layout;
  }
  return best;
}

}  // namespace infer
