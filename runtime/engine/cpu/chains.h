// Chains: neighbouring tasks, each of which hands its output to the next and to no other. One step
// may run a whole chain, and then the tensors in between need never exist.
#pragma once

#include <span>

#include "engine/backend/schedule.h"

namespace infer::cpu {

using Chain = std::span<const Task>;

/// The longest chain from task `first` on, of `limit` tasks at most. It has at least that one.
Chain chain_from(const Schedule& schedule, std::size_t first, std::size_t limit);

/// Where a merged task has input `input` of its chain's task `link`.
constexpr std::size_t chained_input(std::size_t link, std::size_t input) {
  return link * (norm_input + 1) + input;
}

/// Makes one task of each chain, given all their lengths in order. A merged task has the last
/// one's outputs, and only its operands and its summary mean anything.
void merge_chains(Schedule& schedule, std::span<const std::size_t> lengths);

}  // namespace infer::cpu
