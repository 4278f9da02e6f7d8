#include "engine/passes/stages.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "engine/graph/parts.h"
#include "engine/ops/loop.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"

namespace infer {
namespace {

/// Whether a node's kernel gains far more than a plan for it costs.
bool is_worth_planning(const Node& node) {
  constexpr auto heavy = std::to_array<std::string_view>(
      {"AveragePool", "Conv", "ConvTranspose", "DeformConv", "Einsum", "Gemm", "GlobalAveragePool",
       "GridSample", "MatMul", "MaxPool", "Recurrence", "Resize", "RoiAlign"});
  return std::ranges::count(heavy, node.op) > 0;
}

/// Numbers the runs of layers in a tail. A run is computed at the place of its first node.
class LayerRuns {
 public:
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  explicit LayerRuns(const Graph& graph)
      : run_of(graph.nodes.size(), none), graph_(graph), is_ready_(graph.values.size(), true) {
    for (const Node& node : graph.nodes) set_ready(node, false);
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      if (run_of[i] == none && is_worth_planning(graph.nodes[i])) start_at(i);
      set_ready(graph.nodes[i], true);
    }
  }

  std::vector<std::size_t> run_of;  ///< For each node.
  std::size_t count = 0;

 private:
  using Values = std::unordered_set<ValueId>;

  void set_ready(const Node& node, bool is_ready) {
    for (const ValueId output : node.outputs) is_ready_[output] = is_ready;
  }

  /// The nodes after `first` that one plan could hold with it.
  [[nodiscard]] std::vector<std::size_t> plannable_from(std::size_t first) const {
    constexpr std::size_t longest_gap = 512;  // Keeps the search linear.
    std::vector<std::size_t> members;
    Values computed;
    Values folded;
    const auto is_outside = [&](ValueId value) { return value == no_value || is_ready_[value]; };
    const auto is_computed = [&](ValueId value) { return computed.contains(value); };
    const auto is_there = [&](ValueId value) { return is_outside(value) || is_computed(value); };
    const auto is_known = [&](ValueId value) {
      return is_outside(value) || folded.contains(value);
    };
    const auto folds = [&](ValueId value) {
      return value == no_value || graph_.constant(value) != nullptr || folded.contains(value);
    };
    for (std::size_t i = first; i < graph_.nodes.size(); ++i) {
      const Node& node = graph_.nodes[i];
      if (i != first) {
        if (i > members.back() + longest_gap) break;
        if (run_of[i] != none || std::ranges::none_of(node.inputs, is_computed) ||
            node.op == "If" || node.op == "Gate" || has_shape_from_data(node) ||
            !std::ranges::all_of(node.inputs, is_there) ||
            !std::ranges::all_of(constant_inputs(node), is_known)) {
          continue;
        }
      }
      members.push_back(i);
      computed.insert(node.outputs.begin(), node.outputs.end());
      if (std::ranges::all_of(read_inputs(node), folds))
        folded.insert(node.outputs.begin(), node.outputs.end());
    }
    return members;
  }

  /// A run has layers, what lies between them, and what may fuse into them. Other nodes cost less
  /// to evaluate than to plan for each new shape.
  void start_at(std::size_t first) {
    const std::vector<std::size_t> members = plannable_from(first);
    Values kept;
    for (const std::size_t i : members) {
      const Node& node = graph_.nodes[i];
      if (is_worth_planning(node) || (is_elementwise(node) && kept.contains(node.inputs[0])))
        kept.insert(node.outputs[0]);
    }
    for (auto i = members.rbegin(); i != members.rend(); ++i) {
      const Node& node = graph_.nodes[*i];
      if (std::ranges::none_of(node.outputs, [&](ValueId v) { return kept.contains(v); })) continue;
      kept.insert(node.inputs.begin(), node.inputs.end());
      run_of[*i] = count;
      set_ready(node, true);
    }
    ++count;
  }

  const Graph& graph_;
  std::vector<bool> is_ready_;
};

/// Lets the layers in a branch see their weights as constants. Their first input still comes
/// through a Gate, so they run only if the branch is taken.
void ungate_weights(Graph& graph) {
  std::vector<ValueId> gated_constant(graph.values.size(), no_value);
  const auto constant_behind = [&](ValueId value) {
    return value == no_value || graph.constant(value) != nullptr ? value : gated_constant[value];
  };
  for (Node& node : graph.nodes) {
    if (node.op == "Gate") gated_constant[node.outputs[0]] = constant_behind(node.inputs[0]);
    if (!is_worth_planning(node)) continue;
    for (ValueId& input : std::span(node.inputs).subspan(1)) {
      if (constant_behind(input) != no_value && constant_behind(node.inputs[0]) == no_value)
        input = constant_behind(input);
    }
  }
  prune(graph);
}

void gather_stages(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.op != "Loop") continue;
    Graph body = *node.body;
    for (std::size_t i = first_captured(node); i < node.inputs.size(); ++i) {
      if (graph.constant(node.inputs[i]) != nullptr)
        body.values[body.inputs[i]] = graph.values[node.inputs[i]];
    }
    fold_nodes(body);
    gather_stages(body);
    node.body = std::make_shared<const Graph>(std::move(body));
  }
  ungate_weights(graph);

  const LayerRuns runs(graph);
  std::vector<GraphPart> parts = partition(graph, runs.run_of, runs.count);
  std::vector<Node> nodes;
  std::size_t next_run = 0;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    if (runs.run_of[i] == LayerRuns::none) {
      nodes.push_back(std::move(graph.nodes[i]));
    } else if (runs.run_of[i] == next_run) {
      GraphPart& part = parts[next_run++];
      nodes.push_back({"Stage", graph.nodes[i].name, part.inputs, part.outputs});
      nodes.back().body = std::make_shared<const Graph>(std::move(part.graph));
    }
  }
  graph.nodes = std::move(nodes);
  prune(graph);
}

}  // namespace

std::shared_ptr<const Graph> cut_tail(Graph& graph) {
  const auto is_typed = [&](ValueId value) { return graph.values[value].type.has_value(); };
  if (std::ranges::all_of(graph.outputs, is_typed)) return nullptr;
  const auto rest = std::ranges::stable_partition(
      graph.nodes, [&](const Node& node) { return is_typed(node.outputs[0]); });
  GraphPart tail = extract_part(graph, {rest.begin(), rest.end()}, graph.outputs);
  graph.nodes.erase(rest.begin(), rest.end());
  graph.outputs = tail.inputs;
  prune(graph);
  gather_stages(tail.graph);
  return std::make_shared<const Graph>(std::move(tail.graph));
}

std::vector<std::size_t> deciding_inputs_of_stage(const Node& stage) {
  std::unordered_set<ValueId> deciding;
  for (const Node& node : stage.body->nodes) {
    for (const ValueId input : constant_inputs(node)) deciding.insert(input);
  }
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < stage.inputs.size(); ++i) {
    if (deciding.contains(stage.body->inputs[i])) positions.push_back(i);
  }
  return positions;
}

}  // namespace infer
