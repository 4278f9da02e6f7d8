// Defaults and overloads are newer than some systems' onnx.proto, so they are found by number.
#include "onnx/functions.h"

#include "onnx/wire.h"
#include "ops/operator.h"

namespace infer {
namespace {

constexpr int function_default_field = 11;
constexpr int function_overload_field = 13;
constexpr int node_overload_field = 8;

}  // namespace

Functions::Functions(onnx::ModelProto& model) {
  for (onnx::FunctionProto& proto : *model.mutable_functions()) {
    Function function{&proto};
    std::string overload;
    for_each_field(proto.SerializeAsString(), [&](int number, std::string_view contents) {
      if (number == function_overload_field) overload = contents;
      if (number != function_default_field) return;
      require(function.defaults.emplace_back().ParseFromString(std::string(contents)),
              "function '{}' has a damaged attribute", proto.name());
    });
    require(functions_.try_emplace({proto.domain(), proto.name(), overload}, std::move(function))
                .second,
            "function '{}' is defined twice", proto.name());
  }
}

Function* Functions::called_by(const onnx::NodeProto& node) {
  std::tuple key{node.domain(), node.op_type(), std::string()};
  const auto first = functions_.lower_bound(key);
  if (first == functions_.end() || std::get<1>(first->first) != node.op_type()) return nullptr;
  for_each_field(node.SerializeAsString(), [&](int number, std::string_view contents) {
    if (number == node_overload_field) std::get<2>(key) = contents;
  });
  const auto found = functions_.find(key);
  return found != functions_.end() ? &found->second : nullptr;
}

}  // namespace infer
