// The exact problem is NP-hard. Placing the largest block first, each as low as it fits, reaches
// the lower bound on most networks. Where it does not, the block that ended up highest is moved
// forward in the order and the placement is tried again. That is quadratic in the number of blocks
// that are alive together, so thousands of them are placed best-fit in order of first use instead.
#include "engine/plan/arena.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <random>
#include <set>
#include <utility>

namespace infer {
namespace {

using Indices = std::vector<std::size_t>;

/// For each block, the other blocks whose lifetimes overlap its own.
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

/// Empty if there are too many conflicts to list.
std::optional<Conflicts> find_conflicts(std::span<const Block> blocks) {
  const int64_t most = 1'000'000 + 16 * std::ssize(blocks);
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
    if (conflicts.count > most) return std::nullopt;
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

/// A best-fit allocator, which grows at the top when no gap fits. Neighbouring gaps merge.
class Gaps {
 public:
  [[nodiscard]] int64_t top() const { return top_; }

  int64_t take(int64_t bytes) {
    const auto best = by_size_.lower_bound({bytes, 0});
    if (best == by_size_.end()) return std::exchange(top_, top_ + bytes);
    const Range gap = remove(by_start_.find(best->second));
    add({gap.begin + bytes, gap.end});
    return gap.begin;
  }

  void give_back(Range range) {
    if (range.begin == range.end) return;
    if (const auto next = by_start_.find(range.end); next != by_start_.end()) {
      range.end = remove(next).end;
    }
    if (const auto after = by_start_.lower_bound(range.begin);
        after != by_start_.begin() && std::prev(after)->second == range.begin) {
      range.begin = remove(std::prev(after)).begin;
    }
    if (range.end == top_) {
      top_ = range.begin;
    } else {
      add(range);
    }
  }

 private:
  void add(Range gap) {
    if (gap.begin == gap.end) return;
    by_start_.emplace(gap.begin, gap.end);
    by_size_.emplace(gap.end - gap.begin, gap.begin);
  }

  Range remove(std::map<int64_t, int64_t>::iterator entry) {
    const Range gap{entry->first, entry->second};
    by_size_.erase({gap.end - gap.begin, gap.begin});
    by_start_.erase(entry);
    return gap;
  }

  std::map<int64_t, int64_t> by_start_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t top_ = 0;
};

ArenaLayout place_as_they_come(std::span<const Block> blocks) {
  ArenaLayout layout{.offsets = std::vector<int64_t>(blocks.size())};
  const Indices by_end = sorted_by(blocks, [](const Block& block) { return block.last; });
  auto ending = by_end.begin();
  Gaps gaps;
  int64_t live_bytes = 0;
  for (const std::size_t block : sorted_by(blocks, [](const Block& b) { return b.first; })) {
    for (; blocks[*ending].last < blocks[block].first; ++ending) {
      gaps.give_back({layout.offsets[*ending], layout.offsets[*ending] + blocks[*ending].bytes});
      live_bytes -= blocks[*ending].bytes;
    }
    layout.offsets[block] = gaps.take(blocks[block].bytes);
    live_bytes += blocks[block].bytes;
    layout.bytes = std::max(layout.bytes, gaps.top());
    layout.peak_live_bytes = std::max(layout.peak_live_bytes, live_bytes);
  }
  return layout;
}

}  // namespace

ArenaLayout lay_out(std::span<const Block> blocks, int64_t alignment) {
  std::vector<Block> aligned(blocks.begin(), blocks.end());
  for (Block& block : aligned) block.bytes = round_up(block.bytes, alignment);
  const std::optional<Conflicts> found = find_conflicts(aligned);
  if (!found) return place_as_they_come(aligned);
  const Conflicts& conflicts = *found;

  Indices order = sorted_by(aligned, [](const Block& block) { return -block.bytes; });
  ArenaLayout layout = place(aligned, conflicts, order);
  ArenaLayout best = layout;

  // The search stops within 2% of the lower bound, or after a few milliseconds of work.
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
