// Flattens ONNX's nested graphs, which refer to tensors by name, into one Graph.
#pragma once

#include <unordered_map>

#include "engine/onnx/budget.h"
#include "engine/onnx/functions.h"
#include "engine/onnx/scope.h"
#include "engine/onnx/tensors.h"
#include "engine/onnx/wide_quantization.h"

namespace infer {

class GraphReader {
 public:
  GraphReader(Graph& graph, const proto::Model& model, TensorReader& tensors);

  /// Fills the graph. Inputs keep their order, and those that are also initializers are dropped.
  void read();

 private:
  ValueId define(Scope& scope, const std::string& name);
  ValueId find(Scope& scope, const std::string& name);
  void check_supported(ValueId value) const;

  const Tensor& tensor(const proto::Tensor& stored);
  void read_initializers(Scope& scope, const proto::Graph& body);
  std::vector<ValueId> read_body(Scope& scope, const proto::Graph& body);
  void read_nodes(Scope& scope, const std::vector<proto::Node>& nodes);
  void read_node(Scope& scope, const proto::Node& stored);
  void read_outputs(Scope& scope, const proto::Node& stored, Node& node);
  void note_wide_output(Node& node, const AttributeProtos& attributes);
  Attribute read_attribute(std::string_view name, const proto::Attribute& stored);
  void read_call(const Scope& caller, Node& node, const proto::Function& function,
                 AttributeProtos arguments);
  void read_if(Scope& scope, Node& node, const AttributeProtos& attributes);
  void read_loop(Scope& scope, const proto::Node& stored, Node& node,
                 const AttributeProtos& attributes);

  Graph& graph_;
  const proto::Model& model_;
  TensorReader& tensors_;
  Functions functions_;
  Budget budget_;
  /// A function's tensors are read once, however often it is called.
  std::unordered_map<const proto::Tensor*, Tensor> tensors_read_;
  std::unordered_map<ValueId, std::string> refusals_;  ///< For initializers of unsupported types.
  WideValues wide_values_;
};

/// Sorts a graph that has been read, and writes out the operators that span several nodes.
void finish_reading(Graph& graph);

/// The version of ONNX's own operators among `opsets`, or else `fallback`.
int64_t standard_opset(const std::vector<proto::Opset>& opsets, int64_t fallback);

}  // namespace infer
