#include "engine/ops/einsum.h"

#include <utility>

#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

bool has(const Shape& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

Shape joined(Shape first, const Shape& second, const Shape& third) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

/// Whether the Einsum only transposes or multiplies matrices: no operand has a diagonal, a
/// broadcast axis, or an axis that is summed within that operand alone.
bool is_product(const Call& call, const ops::Equation& equation) {
  for (std::size_t i = 0; i < equation.inputs.size(); ++i) {
    const Shape& labels = equation.inputs[i];
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      const int64_t label = labels[axis];
      const bool is_shared = equation.inputs.size() == 2 && has(equation.inputs[1 - i], label);
      if (std::ranges::count(labels, label) > 1 ||
          call.shape(i)[axis] != equation.lengths.at(label) ||
          !(is_shared || has(equation.output, label))) {
        return false;
      }
    }
  }
  return true;
}

void write_product(Graph& graph, const Node& node, const ops::Equation& equation) {
  NodeWriter writer(graph, node.name);
  const auto reordered = [&](ValueId value, const Shape& from, const Shape& to) {
    Shape order;
    for (const int64_t label : to) order.push_back(std::ranges::find(from, label) - from.begin());
    return writer.add("Transpose", {value}, {{"perm", order}});
  };
  const auto lengths = [&](Shape labels) {
    for (int64_t& label : labels) label = equation.lengths.at(label);
    return labels;
  };
  const Shape& a = equation.inputs.front();
  const Shape& b = equation.inputs.back();
  ValueId result = node.inputs[0];
  Shape labels = a;
  if (equation.inputs.size() == 2) {
    Shape batch;
    Shape rows;
    Shape columns;
    for (const int64_t label : equation.output)
      (!has(a, label) ? columns : has(b, label) ? batch : rows).push_back(label);
    Shape depth = a;
    std::erase_if(depth, [&](int64_t label) { return has(equation.output, label); });
    const auto matrices = [&](std::size_t i, const Shape& down, const Shape& across) {
      return writer.reshape(
          reordered(node.inputs[i], equation.inputs[i], joined(batch, down, across)),
          joined(lengths(batch), {element_count(lengths(down))}, {element_count(lengths(across))}));
    };
    labels = joined(batch, rows, columns);
    result = writer.reshape(
        writer.add("MatMul", {matrices(0, rows, depth), matrices(1, depth, columns)}),
        lengths(labels));
  }
  reordered(result, labels, equation.output);
  writer.finish(node.outputs);
}

}  // namespace

void expand_einsums(Graph& graph) {
  if (std::ranges::count(graph.nodes, "Einsum", &Node::op) == 0) return;
  for (Node& node : std::exchange(graph.nodes, {})) {
    const Call call{graph, node};
    const bool may_fit = node.op == "Einsum" && node.inputs.size() <= 2 &&
                         call.type().element == DataType::float32 && call.rank() > 0 &&
                         call.rank(node.inputs.size() - 1) > 0 &&
                         !graph.shape(node.outputs[0]).empty();
    if (may_fit && is_product(call, ops::Equation(call))) {
      write_product(graph, node, ops::Equation(call));
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
  fold_constants(graph);
}

}  // namespace infer
