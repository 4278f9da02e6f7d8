#include "engine/quantized_ends.h"

#include <algorithm>

#include "passes/grids.h"

namespace infer {

std::optional<Grid> input_grid(const Graph& graph, DataType element) {
  const auto reader = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return node.op == "DequantizeLinear" && node.inputs[0] == graph.inputs[0];
  });
  return reader != graph.nodes.end() ? grid_of(graph, *reader, element) : std::nullopt;
}

std::optional<Grid> output_grid(const Graph& graph, std::size_t output, DataType element) {
  const auto writer = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return node.op == "QuantizeLinear" && node.outputs[0] == graph.outputs[output];
  });
  return writer != graph.nodes.end() ? grid_of(graph, *writer, element) : std::nullopt;
}

void dequantize(const Tensor& tensor, std::size_t first, Grid grid, std::span<float> reals) {
  const int flip = tensor.type() == DataType::int8 ? 128 : 0;
  std::ranges::transform(
      tensor.bytes().subspan(first, reals.size()), reals.begin(), [&](std::byte byte) {
        return grid.scale * static_cast<float>((static_cast<int>(byte) ^ flip) - grid.zero);
      });
}

}  // namespace infer
