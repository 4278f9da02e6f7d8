#include "engine/onnx/import.h"

#include <algorithm>

#include "engine/onnx/ends.h"
#include "engine/onnx/graph_reader.h"
#include "engine/onnx/model_file.h"
#include "engine/ops/operator.h"

namespace infer {
namespace {

TensorInfo declared(const proto::Declaration& value) {
  using Kind = proto::Declaration::Kind;
  const auto type = data_type_from_onnx(value.data_type);
  if (!type && value.kind != Kind::untyped) {
    refuse("'{}', which is {},", value.name,
           value.kind == Kind::tensor ? onnx_type_name(value.data_type) : "not a tensor");
  }
  return {value.name,
          type.value_or(DataType::float32),
          value.shape.value_or(Shape{}),
          value.shape.has_value(),
          value.data_type == proto::float16,
          value.dimension_names};
}

void read_declarations(const proto::Graph& body, Network& network) {
  const Graph& graph = network.graph;
  for (const proto::Declaration& input : body.inputs) {
    const std::size_t next = network.inputs.size();
    if (next < graph.inputs.size() && graph.values[graph.inputs[next]].name == input.name) {
      network.inputs.push_back(declared(input));
    }
  }
  for (const proto::Declaration& output : body.outputs) network.outputs.push_back(declared(output));
}

/// Inside a network, a cast to a 16-bit float is ignored. But a cast that produces a graph output
/// must really round.
void round_final_casts(const proto::Graph& body, Graph& graph) {
  std::vector<bool> is_cast(graph.values.size());
  for (const Node& node : graph.nodes) is_cast[node.outputs[0]] = node.op.starts_with("Cast");
  for (std::size_t i = 0; i < body.outputs.size(); ++i) {
    const proto::Declaration& output = body.outputs[i];
    if (is_narrow_real(output.data_type) && is_cast[graph.outputs[i]]) {
      const ValueId exact = std::exchange(graph.outputs[i], graph.add_value(output.name));
      graph.nodes.push_back(
          {"RoundToHalf",
           output.name,
           {exact},
           {graph.outputs[i]},
           {{"is_bfloat", int64_t{output.data_type == proto::bfloat16 ? 1 : 0}}}});
    }
  }
}

/// Replaces the declared input shapes. The declared output dimensions then become unknown.
void override_shapes(const std::vector<Shape>& shapes, Network& network) {
  for (std::size_t i = 0; i < std::min(shapes.size(), network.inputs.size()); ++i) {
    if (shapes[i].empty()) continue;
    network.inputs[i].shape = shapes[i];
    network.inputs[i].has_shape = true;
    for (TensorInfo& output : network.outputs) std::ranges::fill(output.shape, -1);
  }
}

void add_default_embedding(Network& network) {
  const std::optional<ValueId> value = before_classifier(network.graph);
  if (!value) return;
  const std::string name = network.graph.values[*value].name;
  network.graph.outputs.push_back(network.graph.add_value(name));
  network.graph.nodes.push_back({"Identity", name, {*value}, {network.graph.outputs.back()}});
  network.outputs.push_back({name, DataType::float32, {}, false});
}

}  // namespace

Network import_onnx(const ModelSource& source, const Options& options) {
  const ModelLimits& limits = options.limits;
  Slab slab;
  Network network;
  network.provenance.note(source);
  auto [model, file_bytes] = read_model_file(source, slab, limits);
  network.labels = unzip_scores(*model.graph);
  network.own_outputs = model.graph->outputs.size();
  for (const std::string& name : options.extra_outputs) add_output(*model.graph, name);
  const bool finds_embedding = options.embedding == Options::default_embedding;
  if (!options.embedding.empty() && !finds_embedding) add_output(*model.graph, options.embedding);
  network.graph.limits = limits;
  network.opset = static_cast<int>(
      std::clamp<int64_t>(standard_opset(model.opsets, 0), 0, std::numeric_limits<int>::max()));
  network.producer = model.producer_name;
  if (!model.producer_version.empty()) network.producer += " " + model.producer_version;
  network.description = {model.producer_name, model.domain,      model.version,          model.text,
                         model.graph->name,   model.graph->text, !network.labels.empty()};
  for (const auto& [key, value] : model.metadata) network.metadata[key] = value;

  TensorReader tensors(source.path, slab, limits, file_bytes, &network.provenance);
  tensors.foresee(*model.graph);
  GraphReader(network.graph, model, tensors).read();
  read_declarations(*model.graph, network);
  round_final_casts(*model.graph, network.graph);
  finish_reading(network.graph);
  if (finds_embedding) add_default_embedding(network);
  override_shapes(options.input_shapes, network);
  return network;
}

}  // namespace infer
