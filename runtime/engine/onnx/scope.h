#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "engine/graph/graph.h"
#include "engine/onnx/messages.h"

namespace infer {

using AttributeProtos = std::map<std::string_view, const proto::Attribute*>;

/// The names of the main graph, of one call of a function, of one branch of an If, or of a Loop's
/// body.
struct Scope {
  /// What a branch sees of the scope around it, it sees through Gate nodes. A Loop's body has no
  /// condition, and sees it directly.
  struct Outside {
    Scope* scope = nullptr;
    ValueId condition = no_value;
    bool opens_on = false;
  };

  int64_t opset = 0;
  std::size_t depth = 0;
  std::string prefix{};                        ///< Prepended to the names of the scope's nodes.
  const AttributeProtos* arguments = nullptr;  ///< The call's attributes, inside a function.
  Outside outside{};
  std::unordered_map<std::string_view, ValueId> values{};
  std::unordered_set<std::string_view> read_names{};
};

}  // namespace infer
