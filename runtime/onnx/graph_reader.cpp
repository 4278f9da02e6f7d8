#include "onnx/graph_reader.h"

#include "onnx/expansions.h"
#include "onnx/opsets.h"
#include "ops/operator.h"

namespace infer {
namespace {

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// Adds the names that `node` reads, in its branches too, and returns how many parts it has.
std::size_t note_reads(const onnx::NodeProto& node, std::unordered_set<std::string_view>& names) {
  constexpr std::size_t bytes_a_part = 64;
  std::size_t bytes = node.name().size() + node.op_type().size() + node.domain().size();
  std::size_t parts = node.input_size() + node.output_size() + node.attribute_size();
  names.insert(node.input().begin(), node.input().end());
  for (const std::string& name : node.input()) bytes += name.size();
  for (const std::string& name : node.output()) bytes += name.size();
  for (const auto& attribute : node.attribute()) {
    bytes += attribute.name().size() + attribute.s().size();
    for (const auto& inner : attribute.g().node()) parts += note_reads(inner, names);
    for (const auto& output : attribute.g().output()) names.insert(output.name());
    parts += attribute.g().output_size();
  }
  return parts + bytes / bytes_a_part;
}

/// Within a function, an attribute may stand for one of the call's, and is absent if that is.
AttributeProtos attributes_of(onnx::NodeProto& node, const AttributeProtos* arguments) {
  AttributeProtos attributes;
  for (auto& attribute : *node.mutable_attribute()) {
    if (attribute.ref_attr_name().empty()) {
      attributes[attribute.name()] = &attribute;
    } else if (arguments != nullptr && arguments->contains(attribute.ref_attr_name())) {
      attributes[attribute.name()] = arguments->at(attribute.ref_attr_name());
    }
  }
  return attributes;
}

}  // namespace

int64_t standard_opset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& opsets,
                       int64_t fallback) {
  for (const auto& opset : opsets) {
    if (is_standard(opset.domain())) fallback = opset.version();
  }
  return fallback;
}

GraphReader::GraphReader(Graph& graph, ModelFile& file, TensorReader& tensors)
    : graph_(graph),
      file_(file),
      tensors_(tensors),
      functions_(file.proto),
      budget_(graph.limits) {}

void GraphReader::read() {
  onnx::GraphProto& proto = *file_.proto.mutable_graph();
  Scope scope{.opset = standard_opset(file_.proto.opset_import(), 1)};
  read_initializers(scope, proto);
  for (const auto& input : proto.input()) {
    // Old files list initializers as inputs too.
    if (!scope.values.contains(input.name())) graph_.inputs.push_back(define(scope, input.name()));
  }
  graph_.outputs = read_body(scope, proto);
  require(!graph_.outputs.empty(), "the graph has no outputs");
}

ValueId GraphReader::define(Scope& scope, const std::string& name) {
  const ValueId value = graph_.add_value(name);
  require(scope.values.emplace(name, value).second, "'{}' is defined twice", name);
  return value;
}

ValueId GraphReader::find(Scope& scope, const std::string& name) {
  if (const auto entry = scope.values.find(name); entry != scope.values.end()) return entry->second;
  const auto& [outer, condition, opens_on] = scope.outside;
  require(outer != nullptr, "'{}' is never defined", name);
  const ValueId source = find(*outer, name);
  if (source == no_value || refusals_.contains(source)) return source;
  const ValueId gated = define(scope, name);
  graph_.nodes.push_back(
      {"Gate", name, {source, condition}, {gated}, {{"opens_on", int64_t{opens_on ? 1 : 0}}}});
  return gated;
}

void GraphReader::check_supported(ValueId value) const {
  if (refusals_.contains(value)) throw Error(ErrorCode::unsupported_model, refusals_.at(value));
}

const Tensor& GraphReader::tensor(onnx::TensorProto& proto, std::optional<Slab::Piece> raw_data) {
  if (!taken_.contains(&proto)) taken_.emplace(&proto, tensors_.take(proto, std::move(raw_data)));
  return taken_.at(&proto);
}

void GraphReader::read_initializers(Scope& scope, onnx::GraphProto& proto) {
  if (!proto.sparse_initializer().empty()) refuse("a sparse initializer");
  budget_.count_parts(proto.initializer_size());
  for (int i = 0; i < proto.initializer_size(); ++i) {
    onnx::TensorProto& initializer = *proto.mutable_initializer(i);
    const ValueId id = define(scope, initializer.name());
    const std::string refusal = refusal_from(fmt::format("tensor '{}'", initializer.name()), [&] {
      Value& value = graph_.values[id];
      value.constant =
          tensor(initializer, scope.depth == 0 ? std::move(file_.raw_data[i]) : std::nullopt);
      value.type = type_of(*value.constant);
    });
    if (!refusal.empty()) refusals_.emplace(id, refusal);
  }
}

std::vector<ValueId> GraphReader::read_body(Scope& scope, onnx::GraphProto& proto) {
  for (const auto& output : proto.output()) scope.read_names.insert(output.name());
  read_nodes(scope, *proto.mutable_node());
  std::vector<ValueId> outputs;
  for (const auto& output : proto.output()) {
    outputs.push_back(find(scope, output.name()));
    require(outputs.back() != no_value, "output '{}' is an input that was left out", output.name());
    about(fmt::format("output '{}'", output.name()), [&] { check_supported(outputs.back()); });
  }
  return outputs;
}

void GraphReader::read_nodes(Scope& scope, Nodes& nodes) {
  // All names are defined first, since some writers do not sort their nodes.
  for (const auto& node : nodes) {
    budget_.count_node();
    budget_.count_parts(note_reads(node, scope.read_names));
    for (const std::string& output : node.output()) {
      if (!output.empty()) define(scope, output);
    }
  }
  scope.read_names.erase("");
  for (auto& node : nodes) {
    if (!node.output().empty()) read_node(scope, node);
  }
}

void GraphReader::read_node(Scope& scope, onnx::NodeProto& proto) {
  Node node{is_standard(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type(),
            scope.prefix + (proto.name().empty() ? proto.output(0) : proto.name())};
  node.refusal = refusal_from(node.title(), [&] {
    read_outputs(scope, proto, node);
    for (const std::string& name : proto.input()) {
      node.inputs.push_back(name.empty() ? no_value : find(scope, name));
    }
    while (!node.inputs.empty() && node.inputs.back() == no_value) node.inputs.pop_back();
    for (const ValueId input : node.inputs) check_supported(input);

    const AttributeProtos attributes = attributes_of(proto, scope.arguments);
    if (Function* function = functions_.called_by(proto)) {
      return read_call(scope, node, *function, attributes);
    }
    if (node.op == "If") return read_if(scope, node, attributes);
    for (const auto& [name, attribute] : attributes) {
      node.attributes.emplace(name, read_attribute(name, *attribute));
    }
    upgrade(graph_, node, scope.opset);
    expand(graph_, node, scope.opset);
  });
  if (!node.outputs.empty()) graph_.nodes.push_back(std::move(node));
}

/// Optional outputs that nothing reads are dropped. A Split's and a TopK's are not optional.
void GraphReader::read_outputs(Scope& scope, const onnx::NodeProto& proto, Node& node) {
  int count = proto.output_size();
  while (count > 1 && node.op != "Split" && node.op != "TopK" &&
         !scope.read_names.contains(proto.output(count - 1))) {
    --count;
  }
  for (int i = 0; i < count; ++i) {
    node.outputs.push_back(proto.output(i).empty() ? graph_.add_value("")
                                                   : find(scope, proto.output(i)));
  }
}

Attribute GraphReader::read_attribute(std::string_view name, onnx::AttributeProto& proto) {
  budget_.count_parts((proto.ints_size() + proto.floats_size() + proto.s().size()) / 16);
  switch (proto.type()) {
    case onnx::AttributeProto::INT: return proto.i();
    case onnx::AttributeProto::FLOAT: return proto.f();
    case onnx::AttributeProto::STRING: return proto.s();
    case onnx::AttributeProto::INTS: return Shape(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::TENSOR: return tensor(*proto.mutable_t());
    case onnx::AttributeProto::GRAPH: refuse("the operator");
    default: refuse("the attribute '{}'", name);
  }
}

/// Writes out the function's nodes, and leaves `node` without outputs.
void GraphReader::read_call(const Scope& caller, Node& node, Function& function,
                            AttributeProtos arguments) {
  onnx::FunctionProto& proto = *function.proto;
  budget_.check_nesting(caller.depth + 1);
  budget_.count_parts(proto.input_size() + proto.opset_import_size() + function.defaults.size() +
                      node.name.size() * proto.node_size() / 256);
  require(std::ssize(node.inputs) <= proto.input_size() &&
              std::ssize(node.outputs) <= proto.output_size(),
          "the function has {} inputs and {} outputs", proto.input_size(), proto.output_size());
  for (auto& fallback : function.defaults) arguments.emplace(fallback.name(), &fallback);
  Scope scope{.opset = standard_opset(proto.opset_import(), caller.opset),
              .depth = caller.depth + 1,
              .prefix = node.name + "/",
              .arguments = &arguments};
  for (int i = 0; i < proto.input_size(); ++i) scope.values[proto.input(i)] = node.input(i);
  for (int i = 0; i < std::ssize(node.outputs); ++i) scope.read_names.insert(proto.output(i));
  read_nodes(scope, *proto.mutable_node());
  for (int i = 0; i < std::ssize(node.outputs); ++i) {
    const ValueId result = find(scope, proto.output(i));
    require(result != no_value, "output {} is an input that was left out", i);
    graph_.nodes.push_back({"Identity", node.name, {result}, {node.outputs[i]}});
  }
  node.outputs.clear();
}

/// Writes out both branches as ops/branches.cpp describes, and leaves `node` without outputs.
void GraphReader::read_if(Scope& scope, Node& node, const AttributeProtos& attributes) {
  budget_.check_nesting(scope.depth + 1);
  require(node.inputs.size() == 1, "there must be one condition");
  const auto read_branch = [&](std::string_view name, bool opens_on) {
    require(attributes.contains(name), "there is no {}", name);
    onnx::GraphProto& proto = *attributes.at(name)->mutable_g();
    Scope branch{.opset = scope.opset,
                 .depth = scope.depth + 1,
                 .prefix = scope.prefix,
                 .arguments = scope.arguments,
                 .outside = {&scope, node.inputs[0], opens_on}};
    read_initializers(branch, proto);
    std::vector<ValueId> results = read_body(branch, proto);
    require(results.size() >= node.outputs.size(), "the {} has too few outputs", name);
    return results;
  };
  const std::vector<ValueId> if_true = read_branch("then_branch", true);
  const std::vector<ValueId> if_false = read_branch("else_branch", false);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    graph_.nodes.push_back(
        {"If", node.name, {if_true[i], if_false[i], node.inputs[0]}, {node.outputs[i]}});
  }
  node.outputs.clear();
}

}  // namespace infer
