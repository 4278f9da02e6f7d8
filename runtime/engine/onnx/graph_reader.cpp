#include "engine/onnx/graph_reader.h"

#include <fmt/format.h>

#include "engine/graph/parts.h"
#include "engine/onnx/dynamic_quantization.h"
#include "engine/onnx/expansions.h"
#include "engine/onnx/fused_operators.h"
#include "engine/onnx/opsets.h"
#include "engine/onnx/quantized_operators.h"
#include "engine/onnx/recurrent_layers.h"
#include "engine/onnx/sequences.h"
#include "engine/ops/loop.h"
#include "engine/ops/operator.h"

namespace infer {
namespace {

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// Adds to `names` what `node` and its branches read. Returns its size for Budget::count_parts().
std::size_t note_reads(const proto::Node& node, std::unordered_set<std::string_view>& names) {
  constexpr std::size_t bytes_a_part = 64;
  std::size_t bytes = node.name.size() + node.op_type.size() + node.domain.size();
  std::size_t parts = node.inputs.size() + node.outputs.size() + node.attributes.size();
  names.insert(node.inputs.begin(), node.inputs.end());
  for (const std::string& name : node.inputs) bytes += name.size();
  for (const std::string& name : node.outputs) bytes += name.size();
  for (const proto::Attribute& attribute : node.attributes) {
    bytes += attribute.name.size() + attribute.text.size();
    if (!attribute.graph) continue;
    for (const proto::Node& inner : attribute.graph->nodes) parts += note_reads(inner, names);
    for (const proto::Declaration& output : attribute.graph->outputs) names.insert(output.name);
    parts += attribute.graph->outputs.size();
  }
  return parts + bytes / bytes_a_part;
}

/// Within a function, an attribute may refer to an attribute of the call. It is dropped if the call
/// lacks that attribute.
AttributeProtos attributes_of(const proto::Node& node, const AttributeProtos* arguments) {
  AttributeProtos attributes;
  for (const proto::Attribute& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      attributes[attribute.name] = &attribute;
    } else if (arguments != nullptr && arguments->contains(attribute.reference)) {
      attributes[attribute.name] = arguments->at(attribute.reference);
    }
  }
  return attributes;
}

bool is_visible(const Scope& scope, std::string_view name) {
  return scope.values.contains(name) ||
         (scope.outside.scope != nullptr && is_visible(*scope.outside.scope, name));
}

/// What a Loop gives for a scanned value after no iteration, as far as the file declares it.
Tensor empty_scan(const proto::Declaration& each) {
  Shape shape = each.shape.value_or(Shape{});
  std::ranges::replace(shape, -1, 0);
  shape.insert(shape.begin(), 0);
  return {data_type_from_onnx(each.data_type).value_or(DataType::float32), shape};
}

}  // namespace

int64_t standard_opset(const std::vector<proto::Opset>& opsets, int64_t fallback) {
  for (const proto::Opset& opset : opsets) {
    if (is_standard(opset.domain)) fallback = opset.version;
  }
  // ONNX has changed what an operator means without a new attribute, as for Softmax in opset 13.
  constexpr int64_t newest_opset = 29;
  if (fallback > newest_opset) {
    fail(ErrorCode::unsupported_model,
         "the model is of opset {}, and this release knows the meanings up to {}; export it for an "
         "older one",
         fallback, newest_opset);
  }
  return fallback;
}

GraphReader::GraphReader(Graph& graph, const proto::Model& model, TensorReader& tensors)
    : graph_(graph),
      model_(model),
      tensors_(tensors),
      functions_(model.functions),
      budget_(graph.limits) {}

void GraphReader::read() {
  const proto::Graph& body = *model_.graph;
  Scope scope{.opset = standard_opset(model_.opsets, 1)};
  read_initializers(scope, body);
  for (const proto::Declaration& input : body.inputs) {
    // Old files list initializers as inputs too.
    if (!scope.values.contains(input.name)) graph_.inputs.push_back(define(scope, input.name));
  }
  graph_.outputs = read_body(scope, body);
  require(!graph_.outputs.empty(), "the graph has no outputs");
  expand_wide_quantization(graph_, std::move(wide_values_));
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
  if (source == no_value || condition == no_value || refusals_.contains(source)) return source;
  const ValueId gated = define(scope, name);
  graph_.nodes.push_back(
      {"Gate", name, {source, condition}, {gated}, {{"opens_on", int64_t{opens_on ? 1 : 0}}}});
  return gated;
}

void GraphReader::check_supported(ValueId value) const {
  if (refusals_.contains(value)) throw Error(ErrorCode::unsupported_model, refusals_.at(value));
}

const Tensor& GraphReader::tensor(const proto::Tensor& stored) {
  if (!tensors_read_.contains(&stored)) tensors_read_.emplace(&stored, tensors_.read(stored));
  return tensors_read_.at(&stored);
}

void GraphReader::read_initializers(Scope& scope, const proto::Graph& body) {
  if (body.has_sparse_initializers) refuse("a sparse initializer");
  budget_.count_parts(body.initializers.size());
  for (const proto::Tensor& initializer : body.initializers) {
    const ValueId id = define(scope, initializer.name);
    const std::string refusal = refusal_from(fmt::format("tensor '{}'", initializer.name), [&] {
      Value& value = graph_.values[id];
      value.constant = tensor(initializer);
      value.type = type_of(*value.constant);
    });
    if (!refusal.empty()) refusals_.emplace(id, refusal);
    if (is_only_for_levels(initializer.data_type)) wide_values_.emplace(id, initializer.data_type);
  }
}

std::vector<ValueId> GraphReader::read_body(Scope& scope, const proto::Graph& body) {
  for (const proto::Declaration& output : body.outputs) scope.read_names.insert(output.name);
  read_nodes(scope, body.nodes);
  std::vector<ValueId> outputs;
  for (const proto::Declaration& output : body.outputs) {
    outputs.push_back(find(scope, output.name));
    require(outputs.back() != no_value, "output '{}' is an input that was left out", output.name);
    about(fmt::format("output '{}'", output.name), [&] { check_supported(outputs.back()); });
  }
  return outputs;
}

void GraphReader::read_nodes(Scope& scope, const std::vector<proto::Node>& nodes) {
  // All names are defined first, since some writers do not sort their nodes.
  for (const proto::Node& node : nodes) {
    budget_.count_node();
    budget_.count_parts(note_reads(node, scope.read_names));
    for (const std::string& output : node.outputs) {
      if (!output.empty()) define(scope, output);
    }
  }
  scope.read_names.erase("");
  for (const proto::Node& node : nodes) {
    if (!node.outputs.empty()) read_node(scope, node);
  }
}

void GraphReader::read_node(Scope& scope, const proto::Node& stored) {
  Node node{is_standard(stored.domain) ? stored.op_type : stored.domain + "." + stored.op_type,
            scope.prefix + (stored.name.empty() ? stored.outputs[0] : stored.name)};
  node.refusal = refusal_from(node.title(), [&] {
    read_outputs(scope, stored, node);
    for (const std::string& name : stored.inputs) {
      node.inputs.push_back(name.empty() ? no_value : find(scope, name));
    }
    while (!node.inputs.empty() && node.inputs.back() == no_value) node.inputs.pop_back();
    for (const ValueId input : node.inputs) check_supported(input);

    const AttributeProtos attributes = attributes_of(stored, scope.arguments);
    if (const proto::Function* function = functions_.called_by(stored)) {
      return read_call(scope, node, *function, attributes);
    }
    if (node.op == "If") return read_if(scope, node, attributes);
    if (node.op == "Loop") return read_loop(scope, stored, node, attributes);
    for (const auto& [name, attribute] : attributes) {
      node.attributes.emplace(name, read_attribute(name, *attribute));
    }
    note_wide_output(node, attributes);
    upgrade(graph_, node, scope.opset);
    expand(graph_, node, scope.opset);
    expand_fused_operator(graph_, node);
    expand_quantized_operator(graph_, node);
    expand_recurrent_layer(graph_, node);
  });
  if (!node.outputs.empty()) graph_.nodes.push_back(std::move(node));
}

/// Optional outputs that nothing reads are dropped. A Split's and a TopK's are not optional.
void GraphReader::read_outputs(Scope& scope, const proto::Node& stored, Node& node) {
  std::span names(stored.outputs);
  while (names.size() > 1 && node.op != "Split" && node.op != "TopK" &&
         !scope.read_names.contains(names.back())) {
    names = names.first(names.size() - 1);
  }
  for (const std::string& name : names) {
    node.outputs.push_back(name.empty() ? graph_.add_value("") : find(scope, name));
  }
}

/// Beside initializers, these two are the ways to a 16-bit integer or a float8.
void GraphReader::note_wide_output(Node& node, const AttributeProtos& attributes) {
  int64_t type = 0;
  if (node.op == "QuantizeLinear") type = node.attribute("output_dtype", type);
  if (node.op == "Constant" && attributes.contains("value") && attributes.at("value")->tensor) {
    type = attributes.at("value")->tensor->data_type;
  }
  if (!is_only_for_levels(type)) return;
  wide_values_.emplace(node.outputs[0], type);
  node.attributes.erase("output_dtype");
}

Attribute GraphReader::read_attribute(std::string_view name, const proto::Attribute& stored) {
  using Type = proto::Attribute::Type;
  budget_.count_parts((stored.integers.size() + stored.reals.size() + stored.text.size()) / 16 +
                      stored.texts.size());
  switch (stored.type) {
    case Type::integer: return stored.integer;
    case Type::real: return stored.real;
    case Type::text: return stored.text;
    case Type::integers: return stored.integers;
    case Type::reals: return stored.reals;
    case Type::texts: return fmt::format("{}", fmt::join(stored.texts, " "));
    case Type::tensor:
      require(stored.tensor != nullptr, "the attribute '{}' lacks its tensor", name);
      return tensor(*stored.tensor);
    case Type::graph: refuse("the operator");
    default: refuse("the attribute '{}'", name);
  }
}

/// Inlines the function's nodes, and leaves `node` without outputs.
void GraphReader::read_call(const Scope& caller, Node& node, const proto::Function& function,
                            AttributeProtos arguments) {
  const auto& inputs = function.inputs;
  const auto& outputs = function.outputs;
  budget_.check_nesting(caller.depth + 1);
  budget_.count_parts(inputs.size() + function.opsets.size() + function.defaults.size() +
                      node.name.size() * function.nodes.size() / 256);
  require(node.inputs.size() <= inputs.size() && node.outputs.size() <= outputs.size(),
          "the function has {} inputs and {} outputs", inputs.size(), outputs.size());
  for (const auto& fallback : function.defaults) arguments.emplace(fallback.name, &fallback);
  Scope scope{.opset = standard_opset(function.opsets, caller.opset),
              .depth = caller.depth + 1,
              .prefix = node.name + "/",
              .arguments = &arguments};
  for (std::size_t i = 0; i < inputs.size(); ++i) scope.values[inputs[i]] = node.input(i);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) scope.read_names.insert(outputs[i]);
  read_nodes(scope, function.nodes);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId result = find(scope, outputs[i]);
    require(result != no_value, "output {} is an input that was left out", i);
    graph_.nodes.push_back({"Identity", node.name, {result}, {node.outputs[i]}});
  }
  node.outputs.clear();
}

/// Inlines both branches as ops/branches.cpp describes, and leaves `node` without outputs.
void GraphReader::read_if(Scope& scope, Node& node, const AttributeProtos& attributes) {
  budget_.check_nesting(scope.depth + 1);
  require(node.inputs.size() == 1, "there must be one condition");
  const auto read_branch = [&](std::string_view name, bool opens_on) {
    require(attributes.contains(name) && attributes.at(name)->graph, "there is no {}", name);
    const proto::Graph& body = *attributes.at(name)->graph;
    Scope branch{.opset = scope.opset,
                 .depth = scope.depth + 1,
                 .prefix = scope.prefix,
                 .arguments = scope.arguments,
                 .outside = {&scope, node.inputs[0], opens_on}};
    read_initializers(branch, body);
    std::vector<ValueId> results = read_body(branch, body);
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

/// Gives `node` the form that ops/loop.h describes.
void GraphReader::read_loop(Scope& scope, const proto::Node& stored, Node& node,
                            const AttributeProtos& attributes) {
  budget_.check_nesting(scope.depth + 1);
  require(attributes.contains("body") && attributes.at("body")->graph, "there is no body");
  const proto::Graph& body = *attributes.at("body")->graph;
  node.inputs.resize(std::max(node.inputs.size(), first_carried), no_value);
  const std::size_t carried = node.inputs.size() - first_carried;
  require(body.inputs.size() == node.inputs.size() && body.outputs.size() > carried &&
              body.outputs.size() > node.outputs.size() &&
              std::ranges::count(std::span(node.inputs).last(carried), no_value) == 0,
          "the body does not fit the node's inputs and outputs");

  // In a branch, a first read makes a Gate, which must stay outside the body.
  std::unordered_set<std::string_view> names;
  note_reads(stored, names);
  for (const std::string_view name : names) {
    if (is_visible(scope, name)) find(scope, std::string(name));
  }

  const auto outer_nodes = std::ssize(graph_.nodes);
  Scope inner{.opset = scope.opset,
              .depth = scope.depth + 1,
              .prefix = scope.prefix,
              .arguments = scope.arguments,
              .outside = {&scope}};
  std::vector<ValueId> inputs;
  inputs.reserve(body.inputs.size());
  for (const proto::Declaration& input : body.inputs) inputs.push_back(define(inner, input.name));
  read_initializers(inner, body);
  std::vector<ValueId> outputs = read_body(inner, body);
  if (node.inputs[0] == no_value)
    node.inputs[0] = graph_.add_constant("", make_tensor<int64_t>({INT64_MAX}, {}));
  if (node.inputs[1] == no_value) {
    Tensor always(DataType::boolean, {});
    always.mutable_values<bool>()[0] = true;
    outputs[0] = node.inputs[1] = graph_.add_constant("", always);
  }

  std::vector<Node> nodes(graph_.nodes.begin() + outer_nodes, graph_.nodes.end());
  graph_.nodes.erase(graph_.nodes.begin() + outer_nodes, graph_.nodes.end());
  for (const Node& each : nodes) {
    const auto is_wide = [&](ValueId value) { return wide_values_.contains(value); };
    if (std::ranges::any_of(each.inputs, is_wide) || is_wide(each.outputs[0]))
      refuse("16-bit quantisation within a Loop");
  }
  GraphPart part = extract_part(graph_, std::move(nodes), std::move(outputs), std::move(inputs));
  finish_reading(part.graph);
  for (const Node& each : part.graph.nodes) {
    if (!each.refusal.empty())
      fail(ErrorCode::unsupported_model, "in its body, {}: {}", each.title(), each.refusal);
  }
  node.inputs.insert(node.inputs.end(), part.inputs.begin() + std::ssize(node.inputs),
                     part.inputs.end());
  node.body = std::make_shared<const Graph>(std::move(part.graph));
  node.attributes["carried"] = static_cast<int64_t>(carried);
  for (std::size_t i = carried; i + 1 < body.outputs.size(); ++i)
    node.attributes.emplace(empty_scan_name(i), empty_scan(body.outputs[i + 1]));
}

void finish_reading(Graph& graph) {
  sort_nodes(graph);
  prune(graph);
  expand_sequences(graph);
  expand_dynamic_quantization(graph);
}

}  // namespace infer
