// A maximum or an average over a box is the same over each plane and then across the planes. Each
// of those two is a window of two axes, which every back end has.
#include <utility>

#include "engine/ops/registry.h"
#include "engine/passes/passes.h"

namespace infer {
namespace {

bool pools_volume_plainly(const Graph& graph, const Node& node) {
  return (node.op == "MaxPool" || node.op == "AveragePool") && node.outputs.size() == 1 &&
         node.layout == Layout::channels_last &&
         std::holds_alternative<Plain>(bind_node(graph, node).work);
}

/// The same pool along the depth alone, or else along the height and width alone.
Node pool_along(Node pool, bool is_depth) {
  for (const std::string name : {"kernel_shape", "strides", "dilations", "pads"}) {
    if (!pool.attributes.contains(name)) continue;
    Shape values = pool.attribute(name, Shape{});
    for (std::size_t i = 0; i < values.size(); ++i) {
      if ((i % 3 == 0) != is_depth) values[i] = name == "pads" ? 0 : 1;
    }
    pool.attributes[name] = values;
  }
  return pool;
}

}  // namespace

void split_volume_pools(Graph& graph) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (pools_volume_plainly(graph, node)) {
      Node planes = pool_along(node, /*is_depth=*/false);
      const ValueId pooled = graph.add_value(node.name);
      planes.outputs = {pooled};
      graph.values[pooled].type = bind_node(graph, planes).outputs[0];
      graph.nodes.push_back(std::move(planes));
      node = pool_along(node, /*is_depth=*/true);
      node.inputs = {pooled};
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace infer
