#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/shape.h"
#include "infer/tensor.h"

namespace infer {

using Attribute = std::variant<int64_t, float, std::string, Shape, std::vector<float>, Tensor>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// The attribute `name`, or null if there is none. Throws if it is not a `T`.
template <typename T>
const T* find_attribute(const Attributes& attributes, std::string_view name) {
  const auto entry = attributes.find(name);
  if (entry == attributes.end()) return nullptr;
  const T* value = std::get_if<T>(&entry->second);
  if (value == nullptr) fail(ErrorCode::bad_model, "attribute '{}' has the wrong type", name);
  return value;
}

}  // namespace infer
