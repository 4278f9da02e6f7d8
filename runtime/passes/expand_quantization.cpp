#include <utility>

#include "passes/passes.h"
#include "passes/patterns.h"

namespace infer {
namespace {

struct Grid {
  float scale;
  float zero_point;
};

/// That of a QuantizeLinear or a DequantizeLinear, if it is one constant for the whole tensor.
std::optional<Grid> grid_of(const Graph& graph, const Node& node) {
  const auto scale = scalar_constant(graph, node.input(1));
  const auto zero = node.input(2) != no_value ? number_constant(graph, node.input(2)) : 0;
  if (!scale || !zero) return std::nullopt;
  return Grid{*scale, static_cast<float>(*zero)};
}

/// A tensor that QuantizeLinear makes, and how.
struct Quantized {
  ValueId x;
  Grid grid;
  float lowest;
};

std::optional<Quantized> as_quantized(const Graph& graph, const Node& node) {
  if (node.op != "QuantizeLinear" || graph.type(node.inputs[0]).element != DataType::float32) {
    return std::nullopt;
  }
  const DataType element = graph.type(node.outputs[0]).element;
  const auto grid = grid_of(graph, node);
  if (!grid || element_size(element) != 1) return std::nullopt;
  return Quantized{node.inputs[0], *grid, element == DataType::int8 ? -128.0F : 0.0F};
}

void expand(Graph& graph, const Node& node, const Quantized& from, Grid to) {
  constexpr float shifter = 0x1.8p23F;  // Floats this large are integers, so adding it rounds.
  const float lowest = from.lowest - from.grid.zero_point;
  NodeWriter writer(graph, node.name);
  ValueId value = writer.add("Div", {from.x, writer.scalar(from.grid.scale)});
  value = writer.add("Clip", {value, writer.scalar(lowest), writer.scalar(lowest + 255)});
  value = writer.add("Add", {value, writer.scalar(shifter)});
  value = writer.add("Sub", {value, writer.scalar(shifter + to.zero_point - from.grid.zero_point)});
  writer.add("Mul", {value, writer.scalar(to.scale)});
  writer.finish(node.outputs);
}

}  // namespace

void expand_quantization(Graph& graph) {
  std::map<ValueId, Quantized> quantized;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (const auto made = as_quantized(graph, node)) quantized.emplace(node.outputs[0], *made);
    const auto source =
        node.op == "DequantizeLinear" ? quantized.find(node.inputs[0]) : quantized.end();
    if (const auto grid = source != quantized.end() ? grid_of(graph, node) : std::nullopt) {
      expand(graph, node, source->second, *grid);
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
  prune(graph);
}

}  // namespace infer
