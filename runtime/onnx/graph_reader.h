// From ONNX's nested graphs of names to one flat graph of values.
#pragma once

#include <unordered_map>

#include "onnx/budget.h"
#include "onnx/model_file.h"
#include "onnx/scope.h"
#include "onnx/tensors.h"

namespace infer {

class GraphReader {
 public:
  GraphReader(Graph& graph, ModelFile& file, TensorReader& tensors);

  /// Fills the graph. Its inputs keep their order, but for those that are initializers.
  void read();

 private:
  using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

  ValueId define(Scope& scope, const std::string& name);
  ValueId find(Scope& scope, const std::string& name);
  void check_supported(ValueId value) const;

  const Tensor& tensor(onnx::TensorProto& proto, std::optional<Slab::Piece> raw_data = {});
  void read_initializers(Scope& scope, onnx::GraphProto& proto);
  std::vector<ValueId> read_body(Scope& scope, onnx::GraphProto& proto);
  void read_nodes(Scope& scope, Nodes& nodes);
  void read_node(Scope& scope, onnx::NodeProto& proto);
  void read_outputs(Scope& scope, const onnx::NodeProto& proto, Node& node);
  Attribute read_attribute(std::string_view name, onnx::AttributeProto& proto);
  void read_call(const Scope& caller, Node& node, Function& function, AttributeProtos arguments);
  void read_if(Scope& scope, Node& node, const AttributeProtos& attributes);

  Graph& graph_;
  ModelFile& file_;
  TensorReader& tensors_;
  Functions functions_;
  Budget budget_;
  /// A function's tensors are read once, however often it is called.
  std::unordered_map<const onnx::TensorProto*, Tensor> taken_;
  std::unordered_map<ValueId, std::string> refusals_;  ///< For initializers of foreign types.
};

/// The version of ONNX's own operators among `opsets`, or else `fallback`.
int64_t standard_opset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& opsets,
                       int64_t fallback);

}  // namespace infer
