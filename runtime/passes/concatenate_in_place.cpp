#include "ops/axes.h"
#include "ops/registry.h"
#include "passes/passes.h"

namespace infer {
namespace {

bool joins_last_axis(const Graph& graph, const Node& node) {
  if (node.op != "Concat") return false;
  const int64_t rank = std::ssize(graph.shape(node.outputs[0]));
  return resolve_axis(node.attribute<int64_t>("axis", 1), rank) == rank - 1;
}

}  // namespace

// A value can live inside a concatenation if its producer and all its other readers follow a pitch.
void concatenate_in_place(Graph& graph, const Fusions& fusions) {
  const Links links(graph);
  std::vector<bool> written_with_pitch(graph.values.size());
  std::vector<int> reads_with_pitch(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (joins_last_axis(graph, node)) written_with_pitch[node.outputs[0]] = true;
    if (node.layout == Layout::channels_last &&
        fusions.channel_slices(bind_node(graph, node).work)) {
      written_with_pitch[node.outputs[0]] = true;
      ++reads_with_pitch[node.inputs[0]];
      if (node.input(residual_input) != no_value) ++reads_with_pitch[node.inputs[residual_input]];
    }
  }

  for (const Node& node : graph.nodes) {
    if (!joins_last_axis(graph, node)) continue;
    int64_t channel = 0;
    for (const ValueId part : node.inputs) {
      if (written_with_pitch[part] && links.reads[part] == reads_with_pitch[part] + 1) {
        graph.values[part].home = {node.outputs[0], channel};
      }
      channel += graph.shape(part).back();
    }
  }
}

}  // namespace infer
