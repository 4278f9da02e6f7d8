#include "engine/session/fixed_layers.h"

#include <algorithm>
#include <map>

#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"
#include "engine/session/loading.h"

namespace infer {
namespace {

bool varies_only_in_batch(const Network& network) {
  const auto is_fixed = [](const TensorInfo& input) {
    return input.has_shape &&
           (input.shape.empty() || std::count(input.shape.begin() + 1, input.shape.end(), -1) == 0);
  };
  const auto is_control = [](const Node& node) { return node.op == "If" || node.op == "Loop"; };
  return network.deciding_inputs.empty() && std::ranges::all_of(network.inputs, is_fixed) &&
         std::ranges::none_of(network.graph.nodes, is_control);
}

/// The layers that run at this batch size, keyed by their weights. Each value is the shape of one
/// item of the layer's input, or empty for a matrix product. A product without a bias is left out,
/// since with enough rows it may become part of an attention, which reads its operands unpacked.
std::map<ValueId, Shape> layers_at(const Network& network, int64_t batch) {
  constexpr std::size_t least_bytes = std::size_t{64} << 10U;
  const Graph& loaded = network.graph;
  Graph trial = loaded;
  const Links links(trial);
  set_typical_inputs(trial, network, batch);
  fold_constants(trial);
  refuse_if_any(refused_nodes(trial));

  std::map<ValueId, Shape> layers;
  for (const Node& node : trial.nodes) {
    const ValueId weights = node.input(weights_input);
    const Tensor* tensor = float_constant(loaded, weights);
    const ValueId bias = node.input(bias_input);
    if (!trial.values[node.outputs[0]].type) continue;  // It is in the tail.
    if (tensor == nullptr || tensor->bytes().size() < least_bytes || links.reads[weights] != 1 ||
        (bias != no_value && loaded.constant(bias) == nullptr)) {
      continue;
    }
    if (node.op == "Conv") {
      const Shape& input = trial.shape(node.inputs[0]);
      layers[weights] = Shape(input.begin() + 1, input.end());
    } else if (bias != no_value &&
               as_convolution(bind_node(trial, node).work, loaded.type(bias).count())) {
      layers[weights] = {};
    }
  }
  return layers;
}

}  // namespace

std::vector<ValueId> weights_of_fixed_layers(const Network& network) {
  // A network may fold its batch into another axis, as a video network does with frames. Trials at
  // two batch sizes reveal that.
  constexpr int64_t large_batch = 16;
  if (!varies_only_in_batch(network)) return {};
  std::vector<ValueId> fixed;
  try {
    const std::map<ValueId, Shape> alone = layers_at(network, 1);
    if (alone.empty()) return {};
    for (const auto& [weights, map] : layers_at(network, large_batch)) {
      if (alone.contains(weights) && alone.at(weights) == map) fixed.push_back(weights);
    }
  } catch (const Error&) {
    return {};  // The model takes only some batch sizes, so the trials prove nothing.
  }
  return fixed;
}

}  // namespace infer
