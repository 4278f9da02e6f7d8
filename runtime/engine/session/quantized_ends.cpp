#include "engine/session/quantized_ends.h"

#include <algorithm>

#include "engine/passes/quantizations.h"

namespace infer {

std::optional<Quantization> input_quantization(const Graph& graph, DataType element) {
  const auto reader = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return node.op == "DequantizeLinear" && node.inputs[0] == graph.inputs[0];
  });
  return reader != graph.nodes.end() ? quantization_of(graph, *reader, element) : std::nullopt;
}

std::optional<Quantization> output_quantization(const Graph& graph, std::size_t output,
                                                DataType element) {
  const auto writer = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return node.op == "QuantizeLinear" && node.outputs[0] == graph.outputs[output];
  });
  return writer != graph.nodes.end() ? quantization_of(graph, *writer, element) : std::nullopt;
}

void dequantize(const Tensor& tensor, std::size_t first, Quantization quantization,
                std::span<float> reals) {
  const int flip = tensor.type() == DataType::int8 ? 128 : 0;
  std::ranges::transform(
      tensor.bytes().subspan(first, reals.size()), reals.begin(), [&](std::byte byte) {
        return quantization.scale *
               static_cast<float>((static_cast<int>(byte) ^ flip) - quantization.zero);
      });
}

}  // namespace infer
