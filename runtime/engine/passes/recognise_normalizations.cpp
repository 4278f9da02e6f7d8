// recognise_group_norm and recognise_layer_norm.
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

/// Expands a GroupNormalization's per-group scale and bias to per-channel ones.
void spread_over_channels(Graph& graph, Node& node) {
  const int64_t channels = graph.shape(node.inputs[0])[1];
  for (const std::size_t input : {1, 2}) {
    if (graph.constant(node.inputs[input]) == nullptr || channels > max_made_channels) return;
  }
  for (const std::size_t input : {1, 2}) {
    const std::span<const float> old = graph.constant(node.inputs[input])->values<float>();
    std::vector<float> values;
    for (const float value : old) values.insert(values.end(), channels / std::ssize(old), value);
    node.inputs[input] = graph.add_constant(node.name, make_vector(values));
  }
}

class LayerNormPattern {
 public:
  explicit LayerNormPattern(Graph& graph) : graph_(graph), links_(graph) {}

  struct Match {
    ValueId x;
    float epsilon;
  };

  /// Matches `(x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon)` over the last axis.
  [[nodiscard]] std::optional<Match> match(const Node& node) const {
    const ValueId x = node.op == "Div" ? uncentred(node.inputs[0]) : no_value;
    const Node* root = x != no_value ? source_of(links_, node.inputs[1], "Sqrt") : nullptr;
    const Node* sum = root != nullptr ? source_of(links_, root->inputs[0], "Add") : nullptr;
    if (sum == nullptr || graph_.type(x) != graph_.type(node.outputs[0])) return std::nullopt;
    for (std::size_t side = 0; side < 2; ++side) {
      const auto epsilon = scalar_constant(graph_, sum->inputs[side]);
      if (epsilon && uncentred(unsquared(averaged(sum->inputs[1 - side]))) == x) {
        return Match{x, *epsilon};
      }
    }
    return std::nullopt;
  }

 private:
  // Each returns x if `value` is mean(x), x - mean(x) or x^2 respectively, and otherwise no_value.

  [[nodiscard]] ValueId averaged(ValueId value) const {
    const Node* mean = source_of(links_, value, "ReduceMean");
    if (mean == nullptr || graph_.shape(value).empty()) return no_value;
    Shape shape = graph_.shape(mean->inputs[0]);
    shape.back() = 1;
    return graph_.shape(value) == shape ? mean->inputs[0] : no_value;
  }

  [[nodiscard]] ValueId uncentred(ValueId value) const {
    const Node* difference = source_of(links_, value, "Sub");
    if (difference == nullptr) return no_value;
    const ValueId x = difference->inputs[0];
    return averaged(difference->inputs[1]) == x ? x : no_value;
  }

  [[nodiscard]] ValueId unsquared(ValueId value) const {
    if (const Node* power = source_of(links_, value, "Pow")) {
      return scalar_constant(graph_, power->inputs[1]) == 2.0F ? power->inputs[0] : no_value;
    }
    const Node* product = source_of(links_, value, "Mul");
    if (product == nullptr) return no_value;
    return product->inputs[0] == product->inputs[1] ? product->inputs[0] : no_value;
  }

  const Graph& graph_;
  const Links links_;
};

}  // namespace

// PyTorch writes Reshape to [batch, groups, rest], InstanceNormalization, and Reshape back.
void recognise_group_norm(Graph& graph) {
  const Links links(graph);
  for (Node& node : graph.nodes) {
    if (node.op == "GroupNormalization") spread_over_channels(graph, node);
    const Node* norm =
        node.op == "Reshape" ? source_of(links, node.inputs[0], "InstanceNormalization") : nullptr;
    const Node* split = norm != nullptr ? source_of(links, norm->inputs[0], "Reshape") : nullptr;
    if (split == nullptr) continue;
    const ValueId x = split->inputs[0];
    const Shape shape = graph.shape(x);
    const int64_t groups = graph.shape(norm->inputs[0])[1];
    if (shape != graph.shape(node.outputs[0]) || shape.size() < 3 || element_count(shape) == 0 ||
        shape[0] != graph.shape(norm->inputs[0])[0] || shape[1] % groups != 0) {
      continue;
    }
    node = {"GroupNormalization",
            norm->name,
            {x, norm->inputs[1], norm->inputs[2]},
            node.outputs,
            {{"epsilon", norm->attribute("epsilon", 1e-5F)}, {"num_groups", groups}}};
    spread_over_channels(graph, node);
  }
  prune(graph);
}

void recognise_layer_norm(Graph& graph) {
  const LayerNormPattern pattern(graph);
  for (Node& node : graph.nodes) {
    const auto match = pattern.match(node);
    if (!match || graph.type(match->x).element != DataType::float32) continue;
    const int64_t channels = graph.shape(match->x).back();
    if (channels == 0 || channels > max_made_channels) continue;
    const ValueId ones = graph.add_constant(node.name, make_vector(std::vector(channels, 1.0F)));
    node = {"LayerNormalization",
            node.name,
            {match->x, ones},
            node.outputs,
            {{"epsilon", match->epsilon}}};
  }
  prune(graph);
}

}  // namespace infer
