#include "engine/passes/patterns.h"

#include "engine/ops/registry.h"

namespace infer {

const Tensor* float_constant(const Graph& graph, ValueId value) {
  const Tensor* tensor = graph.constant(value);
  return tensor != nullptr && tensor->type() == DataType::float32 ? tensor : nullptr;
}

std::optional<float> scalar_constant(const Graph& graph, ValueId value) {
  const Tensor* tensor = float_constant(graph, value);
  if (tensor == nullptr || tensor->values<float>().size() != 1) return std::nullopt;
  return tensor->values<float>()[0];
}

std::optional<double> number_constant(const Graph& graph, ValueId value) {
  const Tensor* tensor = graph.constant(value);
  if (tensor == nullptr || element_count(tensor->shape()) != 1) return std::nullopt;
  return visit_element(tensor->type(),
                       [&]<typename T>(T) { return static_cast<double>(tensor->values<T>()[0]); });
}

std::optional<Activation> as_activation(const Graph& graph, const Node& node) {
  const Work work = bind_node(graph, node).work;
  const auto* mapping = std::get_if<Mapping>(&work);
  return mapping != nullptr ? std::optional(mapping->activation) : std::nullopt;
}

const Node* source_of(const Links& links, ValueId value, std::string_view op) {
  const Node* source = value < links.producer.size() ? links.producer[value] : nullptr;
  return source != nullptr && source->op == op ? source : nullptr;
}

ValueId NodeWriter::add(std::string op, std::vector<ValueId> inputs, Attributes attributes) {
  const ValueId output = graph_.add_value(name_);
  graph_.nodes.push_back(
      {std::move(op), name_, std::move(inputs), {output}, std::move(attributes)});
  graph_.values[output].type = bind_node(graph_, graph_.nodes.back()).outputs[0];
  return output;
}

}  // namespace infer
