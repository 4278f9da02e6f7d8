#include "onnx/import.h"

#include <unordered_map>
#include <unordered_set>

#include "onnx/model_file.h"
#include "onnx/opsets.h"
#include "onnx/tensors.h"
#include "ops/registry.h"

namespace infer {
namespace {

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

int standard_opset(const onnx::ModelProto& model) {
  int64_t version = oldest_opset;  // With no standard opset, each node is refused by its domain.
  for (const auto& opset : model.opset_import()) {
    if (is_standard(opset.domain())) version = opset.version();
  }
  if (version < oldest_opset) refuse("opset {} (the oldest is {})", version, oldest_opset);
  return static_cast<int>(std::min<int64_t>(version, std::numeric_limits<int>::max()));
}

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

/// Gives names their values while it builds the graph.
class GraphReader {
 public:
  GraphReader(Network& network, TensorReader& tensors)
      : network_(network), graph_(network.graph), tensors_(tensors) {}

  void read(ModelFile& model) {
    onnx::GraphProto& proto = *model.proto.mutable_graph();
    if (!proto.sparse_initializer().empty()) refuse("a sparse initializer");
    for (int i = 0; i < proto.initializer_size(); ++i) {
      read_initializer(*proto.mutable_initializer(i), std::move(model.raw_data[i]));
    }
    for (const auto& input : proto.input()) {
      if (values_.contains(input.name())) continue;  // Old files list initializers as inputs too.
      network_.inputs.push_back(declared(input));
      graph_.inputs.push_back(define(input.name()));
    }
    // All names are defined first, since some writers do not sort their nodes.
    for (const auto& node : proto.node()) {
      read_names_.insert(node.input().begin(), node.input().end());
      for (const std::string& output : node.output()) {
        if (!output.empty()) define(output);
      }
    }
    for (const auto& output : proto.output()) {
      network_.outputs.push_back(declared(output));
      graph_.outputs.push_back(find(output.name()));
      read_names_.insert(output.name());
      if (const auto reason = refusals_.find(output.name()); reason != refusals_.end()) {
        fail(ErrorCode::unsupported_model, "output '{}': {}", output.name(), reason->second);
      }
    }
    require(!graph_.outputs.empty(), "the graph has no outputs");
    read_names_.erase("");
    for (auto& node : *proto.mutable_node()) read_node(node);
    sort_nodes(graph_);
    prune(graph_);
  }

 private:
  ValueId define(const std::string& name) {
    const ValueId value = graph_.add_value(name);
    require(values_.emplace(name, value).second, "'{}' is defined twice", name);
    return value;
  }

  ValueId find(const std::string& name) const {
    const auto entry = values_.find(name);
    require(entry != values_.end(), "'{}' is never defined", name);
    return entry->second;
  }

  void read_initializer(onnx::TensorProto& proto, std::optional<Slab::Piece> raw_data) {
    Value& value = graph_.values[define(proto.name())];
    const std::string refusal = refusal_from(fmt::format("tensor '{}'", proto.name()), [&] {
      value.constant = tensors_.take(proto, std::move(raw_data));
      value.type = type_of(*value.constant);
    });
    if (!refusal.empty()) refusals_.emplace(proto.name(), refusal);
  }

  Attribute read_attribute(onnx::AttributeProto& proto) const {
    switch (proto.type()) {
      case onnx::AttributeProto::INT: return proto.i();
      case onnx::AttributeProto::FLOAT: return proto.f();
      case onnx::AttributeProto::STRING: return proto.s();
      case onnx::AttributeProto::INTS: return Shape(proto.ints().begin(), proto.ints().end());
      case onnx::AttributeProto::FLOATS:
        return std::vector<float>(proto.floats().begin(), proto.floats().end());
      case onnx::AttributeProto::TENSOR: return tensors_.take(*proto.mutable_t());
      case onnx::AttributeProto::GRAPH: refuse("the operator");
      default: refuse("the attribute '{}'", proto.name());
    }
  }

  void read_outputs(const onnx::NodeProto& proto, Node& node) {
    // Optional outputs that nothing reads are dropped. A Split's are not optional: they size it.
    int count = proto.output_size();
    while (count > 1 && node.op != "Split" && !read_names_.contains(proto.output(count - 1))) {
      --count;
    }
    for (int i = 0; i < count; ++i) {
      node.outputs.push_back(proto.output(i).empty() ? graph_.add_value("")
                                                     : find(proto.output(i)));
    }
  }

  void read_node(onnx::NodeProto& proto) {
    if (proto.output().empty()) return;
    Node node{
        is_standard(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type(),
        proto.name().empty() ? proto.output(0) : proto.name()};
    node.refusal = refusal_from(node.title(), [&] {
      for (const std::string& name : proto.input()) {
        node.inputs.push_back(name.empty() ? no_value : find(name));
      }
      read_outputs(proto, node);
      for (const std::string& name : proto.input()) {
        if (refusals_.contains(name)) throw Error(ErrorCode::unsupported_model, refusals_[name]);
      }
      for (auto& attribute : *proto.mutable_attribute()) {
        node.attributes.insert_or_assign(attribute.name(), read_attribute(attribute));
      }
      upgrade(graph_, node, network_.opset);
      if (!node.outputs.empty()) check(graph_, node);
    });
    graph_.nodes.push_back(std::move(node));
  }

  Network& network_;
  Graph& graph_;
  TensorReader& tensors_;
  std::unordered_map<std::string, ValueId> values_;
  std::unordered_map<std::string, std::string> refusals_;  // For initializers of foreign types.
  std::unordered_set<std::string> read_names_;
};

}  // namespace

Network import_onnx(const std::filesystem::path& path) {
  Slab slab;
  ModelFile file = read_model_file(path, slab);
  const onnx::ModelProto& model = file.proto;
  Network network;
  network.opset = standard_opset(model);
  network.producer = model.producer_name();
  if (!model.producer_version().empty()) network.producer += " " + model.producer_version();
  for (const auto& entry : model.metadata_props()) network.metadata[entry.key()] = entry.value();
  TensorReader tensors(path.parent_path(), slab);
  GraphReader(network, tensors).read(file);
  return network;
}

}  // namespace infer
