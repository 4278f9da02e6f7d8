// The functions that a model defines for itself.
#pragma once

#include <list>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "onnx.pb.h"

namespace infer {

using AttributeProtos = std::map<std::string_view, onnx::AttributeProto*>;

struct Function {
  onnx::FunctionProto* proto;
  std::list<onnx::AttributeProto> defaults{};
};

class Functions {
 public:
  /// Holds on to `model`.
  explicit Functions(onnx::ModelProto& model);

  /// Null if the node calls none of them.
  Function* called_by(const onnx::NodeProto& node);

 private:
  /// By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, Function> functions_;
};

}  // namespace infer
