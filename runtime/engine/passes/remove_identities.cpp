#include <numeric>

#include "engine/passes/passes.h"

namespace infer {

void remove_identities(Graph& graph) {
  std::vector<ValueId> original(graph.values.size());
  std::iota(original.begin(), original.end(), 0);
  for (Node& node : graph.nodes) {
    for (ValueId& input : node.inputs) {
      if (input != no_value) input = original[input];
    }
    if (node.op == "Identity" && node.refusal.empty() && node.input(0) != no_value) {
      original[node.outputs[0]] = node.inputs[0];
    }
  }
  for (ValueId& output : graph.outputs) output = original[output];
  prune(graph);
}

}  // namespace infer
