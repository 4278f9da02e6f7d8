// A large batch, taken a few images at a time. Run layer by layer, its feature maps would all go
// through memory. Run in rounds, they stay in cache, and the arena holds only one round's.
#pragma once

#include <vector>

#include "engine/backend/schedule.h"

namespace infer::cpu {

/// The first `tasks` of a schedule run `count` times, and then the rest run once.
struct Rounds {
  std::size_t tasks = 0;
  int64_t count = 1;
  /// For each block that outlives the rounds, the bytes that one round writes. It is 0 for any
  /// other block, which every round reuses.
  std::vector<int64_t> block_steps{};

  /// How far the memory of an operand of those tasks moves on with each round, in bytes.
  [[nodiscard]] int64_t step(const Operand& operand, const Schedule& schedule) const;
};

/// Shrinks the leading tasks that treat each image alone to the most images whose maps fit in
/// `cache_bytes`, or to one. Changes nothing if the whole batch fits.
Rounds split_batch(Schedule& schedule, int64_t cache_bytes);

}  // namespace infer::cpu
