#include <algorithm>

#include "engine/ops/loop.h"
#include "engine/passes/passes.h"

namespace infer {
namespace {

/// Writes out the iterations of one Loop.
class Unroller {
 public:
  Unroller(Graph& graph, const Node& loop) : graph_(graph), loop_(loop), state_(loop.inputs) {}

  /// Returns nothing if only a run can tell the iterations or their shapes, or if they are too
  /// many.
  std::optional<std::vector<Node>> run() && {
    constexpr int64_t most_iterations = 64;
    const int64_t count = loop_count(*graph_.constant(loop_.inputs[0]));
    int64_t done = 0;
    for (; done < count; ++done) {
      const Tensor* condition = graph_.constant(state_[1]);
      if (condition == nullptr) return std::nullopt;
      if (!is_true(*condition)) break;
      if (done == most_iterations || !iterate(done)) return std::nullopt;
    }
    if (done == 0) return std::nullopt;

    const std::size_t carried = carried_count(loop_);
    for (std::size_t i = 0; i < loop_.outputs.size(); ++i) {
      if (i < carried) {
        nodes_.push_back({"Identity", loop_.name, {state_[first_carried + i]}, {loop_.outputs[i]}});
      } else {
        nodes_.push_back({"Concat",
                          loop_.name,
                          scans_[i - carried],
                          {loop_.outputs[i]},
                          {{"axis", int64_t{0}}}});
      }
    }
    return std::move(nodes_);
  }

 private:
  bool iterate(int64_t number) {
    state_[0] = graph_.add_constant(loop_.name, make_tensor<int64_t>({number}, {}));
    Graph body = *loop_.body;
    for (std::size_t i = 0; i < state_.size(); ++i)
      body.values[body.inputs[i]] = graph_.values[state_[i]];
    fold_nodes(body);
    const auto is_typed = [&](ValueId value) { return body.values[value].type.has_value(); };
    if (!std::ranges::all_of(body.outputs, is_typed)) return false;

    const std::vector<ValueId> results = splice(std::move(body));
    const std::size_t kept = 1 + carried_count(loop_);
    std::copy_n(results.begin(), kept, state_.begin() + 1);
    scans_.resize(results.size() - kept);
    for (std::size_t i = 0; i < scans_.size(); ++i) {
      const ValueId axes = graph_.add_constant("", make_vector(Shape{0}));
      scans_[i].push_back(graph_.add_value(loop_.name));
      nodes_.push_back({"Unsqueeze", loop_.name, {results[kept + i], axes}, {scans_[i].back()}});
    }
    return graph_.values.size() <= graph_.limits.nodes &&
           folded_bytes_ <= graph_.limits.folding_bytes / 8;
  }

  /// Adds one iteration's nodes, and returns its outputs.
  std::vector<ValueId> splice(Graph body) {
    std::vector<ValueId> moved(body.values.size(), no_value);
    for (std::size_t i = 0; i < state_.size(); ++i) moved[body.inputs[i]] = state_[i];
    const auto move = [&](ValueId& value) {
      if (value == no_value) return;
      if (moved[value] == no_value) {
        if (body.constant(value) != nullptr && loop_.body->constant(value) == nullptr)
          folded_bytes_ += body.type(value).bytes();
        moved[value] = graph_.values.size();
        graph_.values.push_back(body.values[value]);
      }
      value = moved[value];
    };
    for (Node& node : body.nodes) {
      std::ranges::for_each(node.inputs, move);
      std::ranges::for_each(node.outputs, move);
      nodes_.push_back(std::move(node));
    }
    std::ranges::for_each(body.outputs, move);
    return body.outputs;
  }

  Graph& graph_;
  const Node& loop_;
  std::vector<ValueId> state_;  // The inputs of the next iteration.
  std::vector<std::vector<ValueId>> scans_;
  std::vector<Node> nodes_;
  std::size_t folded_bytes_ = 0;
};

}  // namespace

bool unroll_loops(Graph& graph) {
  const auto is_typed = [&](ValueId value) { return graph.values[value].type.has_value(); };
  for (auto node = graph.nodes.begin(); node != graph.nodes.end(); ++node) {
    if (node->op != "Loop" || !node->refusal.empty() || node->flag("stays") ||
        graph.constant(node->inputs[0]) == nullptr ||
        !std::ranges::all_of(node->inputs, is_typed)) {
      continue;
    }
    const std::size_t values = graph.values.size();
    if (const auto nodes = about(node->title(), [&] { return Unroller(graph, *node).run(); })) {
      graph.nodes.insert(graph.nodes.erase(node), nodes->begin(), nodes->end());
      remove_identities(graph);
      return true;
    }
    graph.values.resize(values);
    node->attributes["stays"] = int64_t{1};
  }
  return false;
}

}  // namespace infer
