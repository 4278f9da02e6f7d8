#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace infer {

/// The classes that `names` stand for, in rising order, or nothing if one of the names has none.
/// Case does not count, and "tabby" is enough for "tabby, tabby cat" unless it is a label itself.
std::optional<std::vector<int>> classes_named(std::span<const std::string> names,
                                              std::span<const std::string> labels);

}  // namespace infer
