#pragma once

#include <string>
#include <vector>

#include "support/model_builder.h"

namespace infer::test {

/// A classifier whose three logits are the means of its input's channels, followed by `tail`: any
/// operators of one input.
inline ModelBuilder colour_model(const std::vector<std::string>& tail = {},
                                 const Shape& input = {-1, 3, 8, 8}) {
  ModelBuilder builder;
  std::string value = builder.node("GlobalAveragePool", {builder.input(input)});
  value = builder.node("Flatten", {value});
  for (const std::string& op : tail) value = builder.node(op, {value});
  builder.output(value);
  return builder;
}

/// Metadata for it, under the key "infer". The logits run from 0 to 1.
inline constexpr auto colour_metadata =
    R"({"version": 1, "labels": ["red", "green", "blue"], "preprocessing": {}})";

}  // namespace infer::test
