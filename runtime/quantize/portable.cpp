#include "quantize/portable.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/ops/axes.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "quantize/layers.h"

namespace infer::quantize {
namespace {

/// The importer gives every operator its newest form. This is the first opset with all those forms.
constexpr int least_opset = 18;

bool has_node(const Graph& graph, std::string_view op) {
  return std::ranges::count(graph.nodes, op, &Node::op) > 0;
}

/// Rewrites infer's internal forms as standard ONNX, and drops the casts that do nothing now that
/// float16 has been widened.
class Standardiser {
 public:
  /// `typed` is a copy of `graph` whose inputs are bound.
  Standardiser(Graph& graph, const Graph& typed) : graph_(graph), typed_(typed) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (node.op.starts_with("Cast") || node.op == "RoundToHalf") cast(node);
      if (node.op == "Align") align(node);
      if (node.op == "SwapLastAxes") swap_last_axes(node);
      if (node.op == "Resize") resize(node);
      if (node.op == "BatchNormalization") node.attributes.erase("spatial");
      if (node.op == "Split" && node.input(1) == no_value) {
        node.attributes["num_outputs"] = int64_t{std::ssize(node.outputs)};
      }
      if (node.attributes.erase("through_last_axis") > 0) softmax_of_rows(node);
      graph_.nodes.push_back(std::move(node));
    }
  }

 private:
  ValueId add(Node node) {
    node.outputs = {graph_.add_value(node.name)};
    return graph_.nodes.emplace_back(std::move(node)).outputs[0];
  }

  void cast(Node& node) const {
    const DataType to = typed_.type(node.outputs[0]).element;
    const bool is_idle = typed_.type(node.inputs[0]).element == to;
    node = {is_idle ? "Identity" : "Cast", node.name, {node.inputs[0]}, node.outputs};
    if (!is_idle) node.attributes["to"] = static_cast<int64_t>(to);
  }

  void align(Node& node) {
    const std::size_t rank = typed_.shape(node.inputs[0]).size();
    Shape axes(typed_.shape(node.outputs[0]).size() - rank);
    std::iota(axes.begin(), axes.end(), rank);
    node = {axes.empty() ? "Identity" : "Unsqueeze", node.name, {node.inputs[0]}, node.outputs};
    if (!axes.empty()) node.inputs.push_back(graph_.add_constant("axes", make_vector(axes)));
  }

  void swap_last_axes(Node& node) const {
    Shape order = all_axes(std::ssize(typed_.shape(node.inputs[0])));
    if (order.size() >= 2) std::swap(order.back(), order[order.size() - 2]);
    node = {"Transpose", node.name, node.inputs, node.outputs, {{"perm", order}}};
  }

  /// Before opset 11, the nearest pixel was rounded down on an axis that grew, and up otherwise.
  void resize(Node& node) const {
    if (node.attribute<std::string>("nearest_mode", "") != "by_direction") return;
    const Shape& from = typed_.shape(node.inputs[0]);
    const Shape& to = typed_.shape(node.outputs[0]);
    const bool shrinks = !std::ranges::equal(from, to, std::less_equal{});
    const bool grows = !std::ranges::equal(from, to, std::greater_equal{});
    if (shrinks && grows && node.attribute<std::string>("mode", "nearest") == "nearest") {
      refuse("rewriting {}, which both grows and shrinks, for a later opset", node.title());
    }
    node.attributes["nearest_mode"] = std::string(shrinks ? "ceil" : "floor");
  }

  /// Before opset 13, a softmax ran over all axes from its own to the last.
  void softmax_of_rows(Node& node) {
    const ValueId input = node.inputs[0];
    const int64_t rank = std::ssize(typed_.shape(input));
    if (resolve_axis(node.attribute<int64_t>("axis", 1), rank) == rank - 1) return;
    const ValueId rows = add({"Flatten", node.name + "_rows", {input}, {}, node.attributes});
    const ValueId scores = add({node.op, node.name, {rows}});
    const ValueId shape = add({"Shape", node.name + "_shape", {input}});
    node = {"Reshape", node.name + "_restored", {scores, shape}, node.outputs};
  }

  Graph& graph_;
  const Graph& typed_;
};

/// Throws if a node is left whose operator only infer has.
void check_standard(const Graph& graph) {
  for (const Family& family : families()) {
    for (const Operator& op : family.operators) {
      if (family.name.empty() && has_node(graph, op.name)) refuse("writing {} as ONNX", op.name);
    }
  }
}

/// Keras pads in a node of its own, which would stand between two integer layers.
void fold_padding_into_convolutions(Graph& graph) {
  const Links links(graph);
  for (Node& node : graph.nodes) {
    const Node* pad = node.op == "Conv" ? links.producer[node.inputs[0]] : nullptr;
    if (pad == nullptr || !pads_with_zeros(graph, *pad) || pad->input(3) != no_value ||
        graph.constant(pad->input(1)) == nullptr ||
        node.attribute<std::string>("auto_pad", "").starts_with("SAME")) {
      continue;
    }
    const Shape added = Call{graph, *pad}.integers(1);  // Before each axis, then after each.
    const std::size_t rank = added.size() / 2;
    if (std::ranges::min(added) < 0 || added[0] + added[1] + added[rank] + added[rank + 1] > 0) {
      continue;
    }
    Shape pads = node.attribute("pads", Shape(2 * (rank - 2)));
    for (std::size_t axis = 2; axis < rank; ++axis) {
      pads[axis - 2] += added[axis];
      pads[rank + axis - 4] += added[rank + axis];
    }
    node.attributes.erase("auto_pad");
    node.attributes["pads"] = pads;
    node.inputs[0] = pad->inputs[0];
  }
  prune(graph);
}

/// A MatMul of two matrices becomes a Gemm, which has a place for its bias.
void prefer_gemm(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.op == "MatMul" && node.input(bias_input) != no_value &&
        graph.shape(node.inputs[0]).size() == 2) {
      node.op = "Gemm";
    }
  }
}

}  // namespace

Network load_portable(const ModelSource& source, const ModelLimits& limits, const Shape& shape) {
  Network network = import_onnx(source, {.limits = limits});
  Graph& graph = network.graph;
  // Quantised weights alone are acceptable: they fold into floats.
  fold_constants(graph);
  if (has_node(graph, "QuantizeLinear") || has_node(graph, "RoundEachPicture")) {
    fail(ErrorCode::bad_argument, "the model is quantised already; give its float original");
  }
  const std::vector<TensorType> inputs{{network.inputs[0].type, shape}};
  const auto typed_copy = [&] {
    Graph typed = graph;
    bind_inputs(typed, inputs);
    return typed;
  };
  if (has_node(graph, "If")) {
    graph = typed_copy();
    network.inputs[0] = {network.inputs[0].name, inputs[0].element, shape};
  }
  Standardiser(graph, typed_copy()).run();
  remove_identities(graph);
  fold_constants(graph);
  fold_batch_norm(graph);
  fold_padding_into_convolutions(graph);
  check_standard(graph);

  const Graph typed = typed_copy();
  for (ValueId value = 0; value < graph.values.size(); ++value) {
    graph.values[value].type = typed.values[value].type;
  }
  prefer_gemm(graph);
  for (std::size_t i = 0; i < network.outputs.size(); ++i) {
    TensorInfo& output = network.outputs[i];
    const TensorType& type = graph.type(graph.outputs[i]);
    if (!output.has_shape) output = {output.name, type.element, Shape(type.shape.size(), -1)};
  }
  network.opset = std::max(network.opset, least_opset);
  return network;
}

}  // namespace infer::quantize
