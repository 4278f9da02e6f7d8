// nest_concatenations and concatenate_in_place.
#include <map>

#include "engine/ops/axes.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"

namespace infer {
namespace {

bool joins_last_axis(const Graph& graph, const Node& node) {
  if (node.op != "Concat") return false;
  const int64_t rank = std::ssize(graph.shape(node.outputs[0]));
  return resolve_axis(node.attribute<int64_t>("axis", 1), rank) == rank - 1;
}

bool follows_pitches(const Graph& graph, const Node& node, const Fusions& fusions) {
  if (node.layout != Layout::channels_last) return false;
  const Work work = bind_node(graph, node).work;
  return (std::holds_alternative<Convolution>(work) ||
          std::holds_alternative<VolumeConvolution>(work) ||
          std::holds_alternative<Pooling>(work)) &&
         fusions.channel_slices(work);
}

}  // namespace

void nest_concatenations(Graph& graph) {
  std::map<std::vector<ValueId>, ValueId> joined;
  for (Node& node : graph.nodes) {
    if (!joins_last_axis(graph, node)) continue;
    joined.emplace(node.inputs, node.outputs[0]);
    const auto before = joined.find({node.inputs.begin(), node.inputs.end() - 1});
    if (before != joined.end()) node.inputs = {before->second, node.inputs.back()};
  }
}

// A value can be stored inside a concatenation if its producer and all its other readers support a
// pitch, which is a pixel stride wider than the channels.
void concatenate_in_place(Graph& graph, const Fusions& fusions) {
  const Links links(graph);
  std::vector<bool> written_with_pitch(graph.values.size());
  std::vector<int> reads_with_pitch(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (joins_last_axis(graph, node)) written_with_pitch[node.outputs[0]] = true;
    if (follows_pitches(graph, node, fusions)) {
      written_with_pitch[node.outputs[0]] = true;
      ++reads_with_pitch[node.inputs[0]];
      if (node.input(residual_input) != no_value) ++reads_with_pitch[node.inputs[residual_input]];
    }
  }

  // Outer concatenations go first, so that a home's parent always has memory of its own.
  for (auto outer = graph.nodes.rbegin(); outer != graph.nodes.rend(); ++outer) {
    const Node& node = *outer;
    if (!joins_last_axis(graph, node)) continue;
    Value::Home home = graph.values[node.outputs[0]].home.value_or(Value::Home{node.outputs[0]});
    for (const ValueId part : node.inputs) {
      if (written_with_pitch[part] && links.reads[part] == reads_with_pitch[part] + 1) {
        graph.values[part].home = home;
      }
      home.first_channel += graph.shape(part).back();
    }
  }
}

}  // namespace infer
