#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// Whether the node only moves or rounds the numbers of its first input.
bool only_moves(const Node& node);

/// What a graph's operators show of its values, whatever the picture.
class ValueRanges {
 public:
  /// `graph` must outlive this object.
  explicit ValueRanges(const Graph& graph);

  /// Whether it is sure to lie between 0 and 1: a softmax or a sigmoid, even one that is spelled
  /// out, or a mean of several.
  [[nodiscard]] bool is_score(ValueId value) const { return operand(value).highest <= 1.001; }
  [[nodiscard]] bool is_never_negative(ValueId value) const { return known_[value].highest >= 0; }
  /// Whether it comes of a sigmoid.
  [[nodiscard]] bool is_independent(ValueId value) const { return known_[value].is_independent; }

  [[nodiscard]] const Graph& graph() const { return graph_; }
  /// Null for an input or a constant.
  [[nodiscard]] const Node* producer(ValueId value) const { return producers_[value]; }
  /// The last node before it that does more than to move or to round it. Null if there is none.
  [[nodiscard]] const Node* source(ValueId value) const;

 private:
  struct Known {
    double highest;  ///< An upper bound, or NaN if the value may be negative.
    bool is_independent = false;
  };

  [[nodiscard]] Known range_of(const Node& node) const;
  [[nodiscard]] Known range_of_combination(const Node& node) const;
  [[nodiscard]] Known quotient(ValueId dividend, ValueId divisor) const;
  [[nodiscard]] Known operand(ValueId value) const;
  [[nodiscard]] std::span<const float> numbers(ValueId value) const;
  [[nodiscard]] double lowest(ValueId constant) const;
  [[nodiscard]] const Node* made_by(ValueId value, std::string_view op) const;

  const Graph& graph_;
  std::vector<const Node*> producers_;
  std::vector<Known> known_;
};

}  // namespace infer
