#pragma once

#include <algorithm>
#include <cstddef>

#include "base/arithmetic.h"
#include "base/error.h"
#include "infer/model.h"

namespace infer {

/// Counts what a graph is made of against the limits on nodes and nesting.
class Budget {
 public:
  explicit Budget(const ModelLimits& limits) : limits_(limits) {}

  void count_node() {
    if (++nodes_ > limits_.nodes) {
      fail(ErrorCode::limit_exceeded, "the model is past the limit of {} nodes", limits_.nodes);
    }
  }

  /// Counts names, attributes, declarations and so on, since one node could hold any number of
  /// them.
  void count_parts(std::size_t count) {
    constexpr std::size_t parts_a_node = 32;
    constexpr std::size_t spare_nodes = 1000;
    parts_ += count;
    if (const std::size_t worth = parts_ / parts_a_node;
        worth > spare_nodes && worth - spare_nodes > limits_.nodes) {
      fail(ErrorCode::limit_exceeded,
           "the model has more names and attributes than the limit of {} nodes allows",
           limits_.nodes);
    }
  }

  /// Counts an object of this size as one part, or as several if it is large.
  void count_bytes(int64_t size) {
    constexpr int64_t bytes_a_part = 96;
    count_parts(divide_up(size, bytes_a_part));
  }

  void check_nesting(std::size_t depth) const {
    constexpr std::size_t what_a_stack_holds = 256;
    if (const std::size_t limit = std::min(limits_.nesting, what_a_stack_holds); depth > limit) {
      fail(ErrorCode::limit_exceeded, "functions and branches are nested past the limit of {}",
           limit);
    }
  }

 private:
  ModelLimits limits_;
  std::size_t nodes_ = 0;
  std::size_t parts_ = 0;
};

}  // namespace infer
