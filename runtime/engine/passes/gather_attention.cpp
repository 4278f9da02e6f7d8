#include <algorithm>
#include <utility>

#include "engine/passes/passes.h"

namespace infer {

void gather_attention(Graph& graph) {
  const Links links(graph);
  std::vector<Node*> order;
  for (Node& node : graph.nodes) {
    Node* softmax = node.op == "MatMul" ? links.sole_source(node.inputs[0]) : nullptr;
    if (softmax != nullptr && softmax->op == "Softmax") {
      std::vector<Node*> moved{softmax};
      // Also move the MatMul that computes the scores, and any scaling between it and the softmax.
      for (int step = 0; step < 2 && moved.front()->op != "MatMul"; ++step) {
        if (Node* source = links.sole_source(moved.front()->inputs[0]);
            source != nullptr && source->outputs.size() == 1) {
          moved.insert(moved.begin(), source);
        }
      }
      std::erase_if(order, [&](Node* each) { return std::ranges::count(moved, each) > 0; });
      order.insert(order.end(), moved.begin(), moved.end());
    }
    order.push_back(&node);
  }
  std::vector<Node> nodes;
  nodes.reserve(order.size());
  for (Node* node : order) nodes.push_back(std::move(*node));
  graph.nodes = std::move(nodes);
}

}  // namespace infer
