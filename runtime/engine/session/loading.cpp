#include "engine/session/loading.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <map>

#include "engine/passes/passes.h"
#include "engine/session/signature.h"

namespace infer {

void set_typical_inputs(Graph& graph, const Network& network, int64_t batch) {
  constexpr int64_t typical_side = 224;
  for (std::size_t i = 0; i < network.inputs.size(); ++i) {
    const TensorInfo& input = network.inputs[i];
    Shape shape = input.shape;
    if (!shape.empty() && shape[0] == -1) shape[0] = batch;
    std::ranges::replace(shape, -1, typical_side);
    if (!input.has_shape || std::ranges::binary_search(network.deciding_inputs, i)) continue;
    const TensorType type{input.type, shape};
    about(fmt::format("input '{}'", input.name), [&] { check_size(type, graph.limits); });
    graph.values[graph.inputs[i]].type = type;
  }
}

Network load_network(const ModelSource& source, const Options& options) {
  Network network = import_onnx(source, options);
  simplify(network.graph);
  network.deciding_inputs = deciding_inputs(network.graph, network.inputs);
  return network;
}

Graph try_out(const Network& network) {
  constexpr int64_t largest_baked_batch = 64;
  const auto has_free = [&](std::size_t first_axis) {
    return std::ranges::any_of(network.inputs, [&](const TensorInfo& input) {
      return input.shape.size() > first_axis &&
             std::count(input.shape.begin() + static_cast<int64_t>(first_axis), input.shape.end(),
                        -1) > 0;
    });
  };
  // Exporters may declare a free batch and yet bake their example's into a Reshape.
  std::exception_ptr first_fault;
  for (int64_t batch = 1; batch <= (has_free(0) ? largest_baked_batch : 1); ++batch) {
    Graph trial = network.graph;
    try {
      set_typical_inputs(trial, network, batch);
      fold_constants(trial);
    } catch (const Error& error) {
      if (!first_fault) first_fault = std::current_exception();
      if (!has_free(1) && error.code() == ErrorCode::limit_exceeded) break;
      // If other sizes are free, the error may come from our guess at them, so leave it to the real
      // shapes.
      if (!has_free(1) && refused_nodes(trial).empty()) continue;
    }
    return trial;
  }
  std::rethrow_exception(first_fault);
}

UnsupportedNodes refused_nodes(const Graph& graph) {
  UnsupportedNodes nodes;
  for (const Node& node : graph.nodes) {
    if (!node.refusal.empty()) nodes.push_back({node.name, node.op, node.refusal});
  }
  return nodes;
}

void refuse_if_any(const UnsupportedNodes& nodes) {
  if (nodes.empty()) return;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> alike;
  for (const auto& node : nodes) alike[{node.op, node.reason}].push_back(node.name);
  std::vector<std::string> parts;
  parts.reserve(alike.size());
  for (const auto& [kind, names] : alike) {
    parts.push_back(fmt::format("{} '{}': {}", kind.first, fmt::join(names, "', '"), kind.second));
  }
  fail(ErrorCode::unsupported_model, "{} node{} cannot run. {}", nodes.size(),
       nodes.size() == 1 ? "" : "s", fmt::join(parts, "; "));
}

}  // namespace infer
