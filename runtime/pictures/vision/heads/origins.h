#pragma once

#include "pictures/vision/heads/ranges.h"

namespace infer {

/// How a graph computes one field of a table, such as the first number of every box.
struct Origin {
  /// The last node that does more than to move, scale or bias the field. Null if there is none.
  const Node* step = nullptr;
  bool is_score = false;  ///< The field is sure to lie between 0 and 1.

  [[nodiscard]] bool is(std::string_view op) const { return step != nullptr && step->op == op; }
  /// Whether the field comes straight from a layer, so that no anchor has been added to it.
  [[nodiscard]] bool is_raw() const { return is("Conv") || is("Gemm") || is("MatMul"); }
};

/// Follows index `field` of the axis `axis` of `value` back through the graph, as far as the graph
/// has types.
Origin origin_of(const ValueRanges& ranges, ValueId value, int64_t axis, int64_t field);

}  // namespace infer
