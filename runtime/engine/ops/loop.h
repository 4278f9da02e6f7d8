// The form of a Loop node.
//
//   its inputs           the most iterations, a condition, carried values, captured values
//   its body's inputs    the iteration's number, the condition, carried values, captured values
//   its body's outputs   the next condition, carried values, scanned values
//   its outputs          carried values, and each scanned value stacked along a new first axis
//
// Captured values are those of the graph around it that the body reads.
#pragma once

#include "engine/graph/graph.h"

namespace infer {

inline constexpr std::size_t first_carried = 2;

inline std::size_t carried_count(const Node& loop) {
  return static_cast<std::size_t>(loop.attribute<int64_t>("carried", 0));
}

inline std::size_t first_captured(const Node& loop) { return first_carried + carried_count(loop); }

/// The attribute that holds a scanned output after no iteration at all.
inline std::string empty_scan_name(std::size_t output) { return fmt::format("empty {}", output); }

/// Both throw unless the tensor is one number of the right type.
int64_t loop_count(const Tensor& tensor);
bool is_true(const Tensor& condition);

}  // namespace infer
