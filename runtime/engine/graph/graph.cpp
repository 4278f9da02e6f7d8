#include "engine/graph/graph.h"

#include <algorithm>
#include <utility>

#include "base/sizes.h"

namespace infer {

std::string Node::title() const { return fmt::format("node '{}' ({})", name, op); }

ValueId Graph::add_value(std::string name, std::optional<TensorType> type) {
  values.push_back({.name = std::move(name), .type = std::move(type)});
  return values.size() - 1;
}

ValueId Graph::add_constant(std::string name, Tensor tensor) {
  const ValueId value = add_value(std::move(name), type_of(tensor));
  values[value].constant = std::move(tensor);
  return value;
}

const Tensor* Graph::constant(ValueId value) const {
  return value != no_value && values[value].constant ? &*values[value].constant : nullptr;
}

int64_t Graph::pitch(ValueId value) const {
  while (values[value].home) value = values[value].home->parent;
  return shape(value).empty() ? 1 : shape(value).back();
}

void check_size(const TensorType& type, const ModelLimits& limits) {
  if (std::cmp_greater(type.bytes(), limits.tensor_bytes)) {
    fail_past_limit(type.text(), type.bytes(), limits.tensor_bytes, "one tensor");
  }
}

std::vector<int> count_reads(const Graph& graph) {
  std::vector<int> reads(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != no_value) ++reads[input];
    }
  }
  for (const ValueId output : graph.outputs) ++reads[output];
  return reads;
}

Links::Links(Graph& graph) : producer(graph.values.size()), reads(count_reads(graph)) {
  for (Node& node : graph.nodes) {
    for (const ValueId output : node.outputs) producer[output] = &node;
  }
}

Node* Links::sole_source(ValueId value) const {
  return value < reads.size() && reads[value] == 1 ? producer[value] : nullptr;
}

void Links::take_over(Node& source, Node& reader) {
  source.outputs = std::exchange(reader.outputs, {});
  producer[source.outputs[0]] = &source;
}

void prune(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const ValueId output : graph.outputs) needed[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](ValueId output) { return needed[output]; })) {
      node->outputs.clear();
      continue;
    }
    for (const ValueId input : node->inputs) {
      if (input != no_value) needed[input] = true;
    }
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
  for (ValueId value = 0; value < graph.values.size(); ++value) {
    if (!needed[value]) graph.values[value].constant.reset();
  }
}

void sort_nodes(Graph& graph) {
  enum class Mark { unseen, open, done };
  struct Visit {
    Node* node;
    std::size_t next_input;
  };
  const Links links(graph);
  std::vector<Mark> marks(graph.nodes.size(), Mark::unseen);
  const auto mark = [&](const Node* node) -> Mark& { return marks[node - graph.nodes.data()]; };

  std::vector<Node> sorted;
  std::vector<Visit> path;  // Explicit, since a long chain would overflow the call stack.
  const auto visit = [&](Node* node) {
    if (node == nullptr || mark(node) == Mark::done) return;
    if (mark(node) == Mark::open) fail(ErrorCode::bad_model, "{} is in a cycle", node->title());
    mark(node) = Mark::open;
    path.push_back({node, 0});
  };
  for (Node& start : graph.nodes) {
    visit(&start);
    while (!path.empty()) {
      Visit& top = path.back();
      if (top.next_input < top.node->inputs.size()) {
        const ValueId input = top.node->inputs[top.next_input++];
        if (input != no_value) visit(links.producer[input]);
      } else {
        mark(top.node) = Mark::done;
        sorted.push_back(std::move(*top.node));
        path.pop_back();
      }
    }
  }
  graph.nodes = std::move(sorted);
}

}  // namespace infer
