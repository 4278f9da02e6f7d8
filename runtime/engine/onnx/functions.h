// The functions that a model defines for itself.
#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "engine/onnx/messages.h"
#include "engine/ops/operator.h"

namespace infer {

class Functions {
 public:
  /// `functions` must outlive this object.
  explicit Functions(const std::vector<proto::Function>& functions) {
    for (const proto::Function& each : functions) {
      require(functions_.try_emplace({each.domain, each.name, each.overload}, &each).second,
              "function '{}' is defined twice", each.name);
    }
  }

  /// Null if the node calls none of them.
  [[nodiscard]] const proto::Function* called_by(const proto::Node& node) const {
    const auto found = functions_.find({node.domain, node.op_type, node.overload});
    return found != functions_.end() ? found->second : nullptr;
  }

 private:
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const proto::Function*>
      functions_;
};

}  // namespace infer
