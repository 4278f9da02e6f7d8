#include "engine/ops/operator.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

/// Whether a Gather takes every position in order, as the dynamo exporter's `as_strided` may.
bool only_reshapes(const Call& gather) {
  if (gather.graph.constant(gather.node.inputs[1]) == nullptr) return false;
  int64_t next = 0;
  for (const int64_t index : gather.integers(1)) {
    if (index != next++) return false;
  }
  return next == gather.shape()[gather.axis(0)];
}

}  // namespace

void substitute_operators(Graph& graph) {
  for (Node& node : graph.nodes) {
    const ValueId x = node.inputs[0];
    if (graph.type(x).element != DataType::float32) continue;
    NodeWriter writer(graph, node.name);
    if (node.op == "Neg") {
      node = {"Mul", node.name, {x, writer.scalar(-1)}, node.outputs};
    } else if (node.op == "Reciprocal") {
      node = {"Div", node.name, {writer.scalar(1), x}, node.outputs};
    } else if (node.op == "Abs") {
      node = {"LeakyRelu", node.name, {x}, node.outputs, {{"alpha", -1.0F}}};
    } else if (node.op == "Gather" && only_reshapes({graph, node})) {
      const ValueId shape = writer.integers(graph.shape(node.outputs[0]));
      node = {"Reshape", node.name, {x, shape}, node.outputs, {{"allowzero", int64_t{1}}}};
    } else if (node.op == "Pow" && graph.type(node.inputs[1]).element != DataType::float32 &&
               graph.shape(node.inputs[1]).empty()) {
      const auto exponent = number_constant(graph, node.inputs[1]);
      if (exponent && static_cast<float>(*exponent) == *exponent) {
        node.inputs[1] = writer.scalar(static_cast<float>(*exponent));
      }
    }
  }
  prune(graph);
}

}  // namespace infer
