#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

/// A range of positions along one axis of a value.
struct Part {
  int64_t axis = 0;
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] Part along(int64_t other_axis) const { return {other_axis, begin, end}; }
  auto operator<=>(const Part&) const = default;
};

/// The part of each input that a node needs. An empty optional means the whole input.
using Needs = std::vector<std::optional<Part>>;

/// What a Slice or a Gather takes of its input, if that is a small part along one axis.
std::optional<Part> part_taken(const Graph& graph, const Node& node) {
  const bool is_gather = node.op == "Gather";
  if (!is_gather && node.op != "Slice") return std::nullopt;
  const auto number = [&](std::size_t input, std::optional<double> if_absent = {}) {
    return node.input(input) == no_value ? if_absent : number_constant(graph, node.inputs[input]);
  };
  const auto first = number(1);
  const auto given_axis =
      is_gather ? static_cast<double>(node.attribute<int64_t>("axis", 0)) : number(3, 0);
  if (!first || !given_axis || number(4, 1) != 1) return std::nullopt;
  const Shape& shape = graph.shape(node.inputs[0]);
  const int64_t axis =
      static_cast<int64_t>(*given_axis) + (*given_axis < 0 ? std::ssize(shape) : 0);
  const int64_t count = is_gather ? 1 : graph.shape(node.outputs[0])[axis];
  const double begin = *first < 0 ? *first + static_cast<double>(shape[axis]) : *first;
  if (count == 0 || 2 * count > shape[axis] || begin < 0 ||
      begin >= static_cast<double>(shape[axis]))
    return std::nullopt;
  return Part{axis, static_cast<int64_t>(begin), static_cast<int64_t>(begin) + count};
}

/// The axis of `from` that a reshape turns into axis `axis` of `to`, if there is one.
std::optional<int64_t> axis_before_reshape(const Shape& from, const Shape& to, int64_t axis) {
  const int64_t outer = element_count(Shape(to.begin(), to.begin() + axis));
  for (int64_t i = 0, before = 1; i < std::ssize(from); before *= from[i++]) {
    if (before == outer && from[i] == to[axis]) return i;
  }
  return std::nullopt;
}

/// What the node needs in order to compute only `part` of its output. Empty if it cannot do that.
std::optional<Needs> needs_for(const Graph& graph, const Node& node, const Part& part) {
  const Work work = bind_node(graph, node).work;
  const Shape& output = graph.shape(node.outputs[0]);
  const auto rank_of = [&](std::size_t input) {
    return std::ssize(graph.shape(node.inputs[input]));
  };
  const int64_t from_end = std::ssize(output) - part.axis;
  const int64_t inner = element_count(Shape(output.begin() + part.axis + 1, output.end()));
  Needs needs(node.inputs.size());
  if (std::holds_alternative<Mapping>(work) || std::holds_alternative<Arithmetic>(work)) {
    for (std::size_t i = 0; i < needs.size(); ++i) {
      if (node.inputs[i] == no_value || rank_of(i) < from_end) continue;
      const int64_t axis = rank_of(i) - from_end;
      if (graph.shape(node.inputs[i])[axis] > 1) needs[i] = part.along(axis);
    }
  } else if (const auto* softmax = std::get_if<Softmax>(&work)) {
    if (inner < softmax->length * softmax->inner) return std::nullopt;
    needs[0] = part;
  } else if (const auto* norm = std::get_if<Normalization>(&work);
             norm != nullptr && node.op == "LayerNormalization") {
    if (inner < norm->length * norm->groups * norm->width) return std::nullopt;
    needs[0] = part;
  } else if (node.op == "MatMul" && from_end == 2 && rank_of(0) >= 2 && rank_of(1) >= 2) {
    needs[0] = part.along(rank_of(0) - 2);
    const auto* product = std::get_if<MatrixProduct>(&work);
    if (product == nullptr || product->bias.row != 0) return std::nullopt;
  } else if (const auto* order = node.op == "Transpose"
                                     ? find_attribute<Shape>(node.attributes, "perm")
                                     : nullptr) {
    needs[0] = part.along(((*order)[part.axis] + rank_of(0)) % rank_of(0));
  } else if (std::holds_alternative<View>(work)) {
    const auto axis = axis_before_reshape(graph.shape(node.inputs[0]), output, part.axis);
    if (!axis) return std::nullopt;
    needs[0] = part.along(*axis);
  } else {
    return std::nullopt;
  }
  return needs;
}

class Hoister {
 public:
  explicit Hoister(Graph& graph) : graph_(graph), needs_(graph.nodes.size()) {}

  /// Works back from the outputs. Returns whether any matrix product would become smaller.
  bool find_parts() {
    std::map<ValueId, std::optional<Part>> wanted;
    const auto want = [&](ValueId value, const std::optional<Part>& part) {
      if (const auto [known, is_new] = wanted.emplace(value, part); known->second != part)
        known->second.reset();
    };
    for (const ValueId output : graph_.outputs) want(output, {});
    bool gains = false;
    for (std::size_t index = graph_.nodes.size(); index-- > 0;) {
      const Node& node = graph_.nodes[index];
      Needs& needs = needs_[index];
      needs.resize(node.inputs.size());
      const std::optional<Part> part =
          node.outputs.size() == 1 ? wanted[node.outputs[0]] : std::nullopt;
      if (const auto narrowed = part ? needs_for(graph_, node, *part) : std::nullopt) {
        needs = *narrowed;
        computed_.emplace(node.outputs[0], *part);
        if (std::holds_alternative<View>(bind_node(graph_, node).work))
          reshaped_.insert(node.outputs[0]);
        gains = gains || node.op == "MatMul";
      } else if (const std::optional<Part> taken = part_taken(graph_, node)) {
        needs[0] = taken;
      }
      for (std::size_t i = 0; i < needs.size(); ++i) want(node.inputs[i], needs[i]);
    }
    return gains;
  }

  void rewrite() {
    std::vector<Node> nodes = std::exchange(graph_.nodes, {});
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      Node& node = nodes[index];
      const Needs& needs = needs_[index];
      const ValueId output = node.outputs[0];
      const auto computed = computed_.find(output);
      const bool is_narrowed = computed != computed_.end();
      // A Slice or a Gather whose input has been narrowed to just the part that it takes.
      const bool is_done = !is_narrowed && !needs.empty() && computed_.contains(node.inputs[0]);
      const bool is_view = is_done || reshaped_.contains(output);
      NodeWriter writer(graph_, node.name);
      if (is_narrowed) {
        const auto [axis, begin, end] = computed->second;
        graph_.values[output].type->shape[axis] = end - begin;
        for (std::size_t i = 0; i < needs.size(); ++i) {
          if (needs[i]) node.inputs[i] = part_of(node.inputs[i], *needs[i], writer);
        }
      }
      if (is_view) {
        writer.reshape(node.inputs[0], Shape(graph_.shape(output)));
        writer.finish({output});
      } else {
        graph_.nodes.push_back(std::move(node));
      }
    }
  }

 private:
  ValueId part_of(ValueId value, const Part& part, NodeWriter& writer) {
    if (computed_.contains(value)) return value;
    const auto [slice, is_new] = slices_.emplace(std::pair(value, part), no_value);
    if (is_new) {
      slice->second =
          writer.add("Slice", {value, writer.integers({part.begin}), writer.integers({part.end}),
                               writer.integers({part.axis})});
    }
    return slice->second;
  }

  Graph& graph_;
  std::vector<Needs> needs_;          // For each node.
  std::map<ValueId, Part> computed_;  // The values of which only a part is computed.
  std::set<ValueId> reshaped_;        // The values in `computed_` that a View produces.
  std::map<std::pair<ValueId, Part>, ValueId> slices_;
};

}  // namespace

void hoist_slices(Graph& graph) {
  Hoister hoister(graph);
  if (!hoister.find_parts()) return;
  hoister.rewrite();
  fold_constants(graph);
}

}  // namespace infer
