// Chains: neighbouring tasks, each of which hands its output to the next and to no other. One step
// may run a whole chain, and then the tensors in between need never exist.
#pragma once

#include <span>

#include "engine/backend/schedule.h"

namespace infer::cpu {

using Chain = std::span<const Task>;

/// The longest chain that starts at task `first`. It has from one to `limit` tasks.
Chain chain_from(const Schedule& schedule, std::size_t first, std::size_t limit);

/// The index, among a merged task's inputs, of input number `input` of the chain's task `link`.
constexpr std::size_t chained_input(std::size_t link, std::size_t input) {
  return link * (norm_input + 1) + input;
}

/// Replaces each chain by one task. `lengths` has the length of every chain, in order. A merged
/// task has the inputs of all its links and the outputs of the last link. Only its operands and its
/// summary are meaningful.
void merge_chains(Schedule& schedule, std::span<const std::size_t> lengths);

}  // namespace infer::cpu
