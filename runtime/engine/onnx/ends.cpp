#include "engine/onnx/ends.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace infer {

void add_output(proto::Graph& body, const std::string& name) {
  std::vector<std::string_view> names;
  for (const proto::Node& node : body.nodes) {
    std::ranges::copy_if(node.outputs, std::back_inserter(names),
                         [](const std::string& output) { return !output.empty(); });
  }
  if (std::ranges::count(names, name) == 0) {
    const auto last = std::span(names).last(std::min<std::size_t>(names.size(), 8));
    fail(ErrorCode::bad_argument, "no node computes a tensor named '{}'; the last are '{}'", name,
         fmt::join(last, "', '"));
  }
  const auto known = std::ranges::find(body.inner_values, name, &proto::Declaration::name);
  body.outputs.emplace_back().name = name;
  if (known != body.inner_values.end()) body.outputs.back() = *known;
}

std::vector<std::string> unzip_scores(proto::Graph& body) {
  const auto zip = std::ranges::find(body.nodes, "ZipMap", &proto::Node::op_type);
  if (zip == body.nodes.end() || zip->domain != "ai.onnx.ml") return {};
  std::vector<std::string> names;
  for (const proto::Attribute& attribute : zip->attributes) {
    names.insert(names.end(), attribute.texts.begin(), attribute.texts.end());
    for (const int64_t number : attribute.integers) names.push_back(std::to_string(number));
  }
  zip->domain.clear();
  zip->op_type = "Identity";
  zip->attributes.clear();
  std::erase_if(body.outputs,
                [](const proto::Declaration& output) { return output.data_type == proto::string; });
  for (proto::Declaration& output : body.outputs) {
    if (output.kind == proto::Declaration::Kind::other) output = {.name = output.name};
  }
  return names;
}

std::optional<ValueId> before_classifier(Graph& graph) {
  constexpr std::string_view layers[] = {"Conv", "Gemm", "MatMul"};
  const Links links(graph);
  std::vector<bool> varies(graph.values.size());
  for (const ValueId input : graph.inputs) varies[input] = true;
  const auto is_varying = [&](ValueId value) { return value != no_value && varies[value]; };
  for (const Node& node : graph.nodes) {
    const bool does = node.op != "Shape" && std::ranges::any_of(node.inputs, is_varying);
    for (const ValueId output : node.outputs) varies[output] = does;
  }
  for (const ValueId output : graph.outputs) {
    for (const Node* node = links.producer[output]; node != nullptr;) {
      const auto read = std::ranges::find_if(node->inputs, is_varying);
      if (read == node->inputs.end() || node->op == "Concat") break;
      if (std::ranges::count(layers, node->op) > 0) return *read;
      node = links.producer[*read];
    }
  }
  return std::nullopt;
}

}  // namespace infer
