#pragma once

#include <string_view>

#include "onnx/budget.h"

namespace infer {

/// The messages of onnx.proto that hold others, or many strings.
enum class Message {
  model,
  graph,
  function,
  node,
  attribute,
  tensor,
  declaration,
  type,
  tensor_type,
  shape,
  unread,  ///< One that infer has no use for. It counts as the most that its length allows.
};

/// Counts a serialised message against `budget` before it is parsed, since two bytes on the wire
/// can become hundreds in memory.
void take_census(std::string_view bytes, Message message, Budget& budget, std::size_t depth = 0);

}  // namespace infer
