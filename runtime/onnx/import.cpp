#include "onnx/import.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnx/graph_reader.h"
#include "ops/operator.h"

namespace infer {
namespace {

TensorInfo declared(const onnx::ValueInfoProto& proto) {
  const auto& tensor = proto.type().tensor_type();
  const auto type = data_type_from_onnx(tensor.elem_type());
  if (!type && proto.has_type()) {
    refuse("'{}', which is {},", proto.name(),
           proto.type().has_tensor_type() ? onnx_type_name(tensor.elem_type()) : "not a tensor");
  }
  TensorInfo info{proto.name(), type.value_or(DataType::float32), {}, tensor.has_shape()};
  for (const auto& dim : tensor.shape().dim()) {
    info.shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : -1);
  }
  return info;
}

void read_declarations(const onnx::GraphProto& proto, Network& network) {
  const Graph& graph = network.graph;
  for (const auto& input : proto.input()) {
    const std::size_t next = network.inputs.size();
    if (next < graph.inputs.size() && graph.values[graph.inputs[next]].name == input.name()) {
      network.inputs.push_back(declared(input));
    }
  }
  for (const auto& output : proto.output()) network.outputs.push_back(declared(output));
}

/// Within a network a cast to float16 changes nothing. Where it is the last act, it is the point.
void round_final_casts(const onnx::GraphProto& proto, Graph& graph) {
  std::vector<bool> is_cast(graph.values.size());
  for (const Node& node : graph.nodes) is_cast[node.outputs[0]] = node.op.starts_with("Cast");
  for (int i = 0; i < proto.output_size(); ++i) {
    const onnx::ValueInfoProto& output = proto.output(i);
    if (output.type().tensor_type().elem_type() == onnx::TensorProto::FLOAT16 &&
        is_cast[graph.outputs[i]]) {
      const ValueId exact = std::exchange(graph.outputs[i], graph.add_value(output.name()));
      graph.nodes.push_back({"RoundToHalf", output.name(), {exact}, {graph.outputs[i]}});
    }
  }
}

void add_output(onnx::GraphProto& proto, const std::string& name) {
  std::vector<std::string_view> names;
  for (const auto& node : proto.node()) {
    std::ranges::copy_if(node.output(), std::back_inserter(names),
                         [](const std::string& output) { return !output.empty(); });
  }
  if (std::ranges::count(names, name) == 0) {
    const auto last = std::span(names).last(std::min<std::size_t>(names.size(), 8));
    fail(ErrorCode::bad_argument, "no node computes a tensor named '{}'; the last are '{}'", name,
         fmt::join(last, "', '"));
  }
  onnx::ValueInfoProto& output = *proto.add_output();
  output.set_name(name);
  for (const auto& info : proto.value_info()) {
    if (info.name() == name) output = info;
  }
}

}  // namespace

Network import_onnx(const ModelSource& source, const ModelLimits& limits,
                    std::span<const std::string> extra_outputs) {
  Slab slab;
  ModelFile file = read_model_file(source, slab, limits);
  for (const std::string& name : extra_outputs) add_output(*file.proto.mutable_graph(), name);
  const onnx::ModelProto& model = file.proto;
  Network network;
  network.graph.limits = limits;
  network.opset = static_cast<int>(std::clamp<int64_t>(standard_opset(model.opset_import(), 0), 0,
                                                       std::numeric_limits<int>::max()));
  network.producer = model.producer_name();
  if (!model.producer_version().empty()) network.producer += " " + model.producer_version();
  for (const auto& entry : model.metadata_props()) network.metadata[entry.key()] = entry.value();

  TensorReader tensors(source.path, slab, limits, file.bytes);
  tensors.foresee(model.graph());
  GraphReader(network.graph, file, tensors).read();
  read_declarations(model.graph(), network);
  round_final_casts(model.graph(), network.graph);
  sort_nodes(network.graph);
  prune(network.graph);
  return network;
}

}  // namespace infer
