// Which steps of a sequence must wait for which, so that the others can run side by side.
#pragma once

#include <bitset>
#include <functional>
#include <span>
#include <vector>

namespace infer::cuda {

class Order {
 public:
  /// `conflict(earlier, later)` says whether those two steps must keep their order.
  Order(std::size_t steps, const std::function<bool(std::size_t, std::size_t)>& conflict);

  /// The steps that `step` waits for directly, without those implied by another predecessor.
  [[nodiscard]] std::span<const std::size_t> predecessors(std::size_t step) const {
    return predecessors_[step];
  }

  /// Whether `later` waits for `earlier`, directly or not.
  [[nodiscard]] bool follows(std::size_t later, std::size_t earlier) const {
    return later / stretch != earlier / stretch ? later > earlier
                                                : ancestors_[later][earlier % stretch];
  }

  /// The largest sum of `lengths` over steps that follow each other.
  [[nodiscard]] std::size_t longest_chain(std::span<const std::size_t> lengths) const;

 private:
  /// Each stretch of this many steps waits for the whole stretch before it. That keeps time and
  /// memory linear in the size of the graph.
  static constexpr std::size_t stretch = 512;

  std::vector<std::vector<std::size_t>> predecessors_;
  std::vector<std::bitset<stretch>> ancestors_;  // Within the step's own stretch.
};

}  // namespace infer::cuda
