#include "engine/cuda/order.h"

#include <algorithm>

namespace infer::cuda {

Order::Order(std::size_t steps, const std::function<bool(std::size_t, std::size_t)>& conflict)
    : predecessors_(steps), ancestors_(steps) {
  for (std::size_t step = 0; step < steps; ++step) {
    const std::size_t first = step - step % stretch;
    const bool closes_stretch = step % stretch == stretch - 1;
    // Nearest first, so that a step is skipped if a nearer predecessor already waits for it.
    for (std::size_t earlier = step; earlier-- > first;) {
      if (follows(step, earlier) || !(closes_stretch || conflict(earlier, step))) continue;
      predecessors_[step].push_back(earlier);
      ancestors_[step] |= ancestors_[earlier];
      ancestors_[step].set(earlier - first);
    }
    if (predecessors_[step].empty() && first > 0) predecessors_[step].push_back(first - 1);
  }
}

std::size_t Order::longest_chain(std::span<const std::size_t> lengths) const {
  std::vector<std::size_t> ends;
  std::size_t longest = 0;
  for (std::size_t step = 0; step < lengths.size(); ++step) {
    std::size_t start = 0;
    for (const std::size_t earlier : predecessors_[step]) start = std::max(start, ends[earlier]);
    longest = std::max(longest, ends.emplace_back(start + lengths[step]));
  }
  return longest;
}

}  // namespace infer::cuda
