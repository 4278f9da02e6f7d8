// One sweep rebuilds the graph with lazy transposes. Each old value is known by its data and the
// order of that data's axes. A Transpose only changes the order. Windows demand channels last,
// operators that do not care take what comes, and all others get the original order. Data moves
// only when a reader needs an order that does not exist yet.
#include <algorithm>
#include <map>
#include <set>

#include "ops/axes.h"
#include "ops/families.h"
#include "ops/registry.h"
#include "passes/passes.h"

namespace infer {
namespace {

/// Axis `i` of the data is axis `order[i]` of the value that it stands for.
using Order = Shape;

Order inverse(const Order& order) {
  Order result(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) result[order[i]] = static_cast<int64_t>(i);
  return result;
}

Order channels_last_order(int64_t rank) {
  Order order = all_axes(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

/// Whether the transpose shifts nothing but axes of length one.
bool keeps_memory_order(const Shape& shape, Order order) {
  std::erase_if(order, [&](int64_t axis) { return shape[axis] == 1; });
  return std::ranges::is_sorted(order);
}

bool is_window(const Node& node) {
  static const std::set<std::string_view> windows = {"Conv", "MaxPool", "AveragePool",
                                                     "GlobalMaxPool", "GlobalAveragePool"};
  return windows.contains(node.op);
}

class Relayout {
 public:
  explicit Relayout(Graph& graph) : graph_(graph) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) rewrite(std::move(node));
    for (ValueId& output : graph_.outputs) output = in_original_order(output);
    prune(graph_);
  }

 private:
  struct Stored {
    ValueId data;
    Order order;
  };

  [[nodiscard]] int64_t rank(ValueId value) const { return std::ssize(graph_.shape(value)); }

  [[nodiscard]] Stored stored(ValueId value) const {
    const auto found = stored_.find(value);
    return found != stored_.end() ? found->second : Stored{value, all_axes(rank(value))};
  }

  ValueId integers(const Shape& values) { return graph_.add_constant("", make_vector(values)); }

  ValueId reshape(ValueId data, const Shape& shape) {
    const Value old = graph_.values[data];
    const ValueId result = graph_.add_value(old.name, TensorType{old.type->element, shape});
    graph_.nodes.push_back(
        {"Reshape", old.name, {data, integers(shape)}, {result}, {{"allowzero", int64_t{1}}}});
    return result;
  }

  ValueId transpose(ValueId data, const Order& order) {
    if (std::ranges::is_sorted(order)) return data;
    const auto [entry, is_new] = transposed_.try_emplace({data, order});
    if (!is_new) return entry->second;
    const Value old = graph_.values[data];
    const Shape shape = permuted(old.type->shape, order);
    if (keeps_memory_order(old.type->shape, order)) return entry->second = reshape(data, shape);
    entry->second = graph_.add_value(old.name, TensorType{old.type->element, shape});
    graph_.nodes.push_back({"Transpose", old.name, {data}, {entry->second}, {{"perm", order}}});
    return entry->second;
  }

  /// The data of `value` in `order`. A value of lower rank first gains leading axes of length one.
  ValueId in_order(ValueId value, const Order& order) {
    if (rank(value) == std::ssize(order)) {
      const Stored have = stored(value);
      return transpose(have.data, permuted(inverse(have.order), order));
    }
    Shape shape = graph_.shape(value);
    shape.insert(shape.begin(), order.size() - shape.size(), 1);
    return transpose(reshape(in_original_order(value), shape), order);
  }

  ValueId in_original_order(ValueId value) {
    const Stored have = stored(value);
    return transpose(have.data, inverse(have.order));
  }

  /// Appends a node whose outputs come out in `order`.
  void emit(Node node, const Order& order) {
    for (ValueId& output : node.outputs) {
      const Value old = graph_.values[output];
      const ValueId data = graph_.add_value(
          old.name, TensorType{old.type->element, permuted(old.type->shape, order)});
      stored_[std::exchange(output, data)] = {data, order};
    }
    graph_.nodes.push_back(std::move(node));
  }

  /// The order of the largest input, which is the dearest one to move.
  [[nodiscard]] Order prevailing_order(const Node& node) const {
    Order order = all_axes(rank(node.outputs[0]));
    int64_t largest = -1;
    for (const ValueId input : node.inputs) {
      if (graph_.constant(input) != nullptr || rank(input) != std::ssize(order)) continue;
      const Order candidate = stored(input).order;
      const int64_t count = graph_.type(input).count();
      if (count > largest || (count == largest && std::ranges::is_sorted(order))) {
        order = candidate;
        largest = count;
      }
    }
    return order;
  }

  void remap_axis(Node& node, const Order& order, int64_t fallback) {
    const int64_t axis = resolve_axis(node.attribute("axis", fallback), std::ssize(order));
    node.attributes["axis"] = inverse(order)[axis];
  }

  void remap_pads(Node& node, const Order& order) {
    const Shape amounts = ops::pad_amounts({graph_, node});
    Shape pads = permuted(amounts, order);
    for (const int64_t axis : order) pads.push_back(amounts[order.size() + axis]);
    node.inputs = {node.inputs[0], integers(pads), node.input(2)};
  }

  void remap_slice(Node& node, const Order& order) {
    const Call call{graph_, node};
    Shape axes = call.has(3) ? call.integers(3) : all_axes(call.type(1).count());
    for (int64_t& axis : axes) axis = inverse(order)[resolve_axis(axis, std::ssize(order))];
    node.set_input(3, integers(axes));
  }

  /// Returns the order of the output, which may have lost the reduced axes.
  Order remap_reduction(Node& node, const Order& order) {
    const std::vector<bool> reduced = ops::reduced_axes({graph_, node});
    Shape axes;
    Order remaining;
    for (int64_t i = 0; i < std::ssize(order); ++i) {
      if (reduced[order[i]]) {
        axes.push_back(i);
      } else {
        remaining.push_back(std::count(reduced.begin(), reduced.begin() + order[i], false));
      }
    }
    node.set_input(1, integers(axes));
    return node.attribute<int64_t>("keepdims", 1) != 0 ? order : remaining;
  }

  /// Adapts a node to whichever order its first input has. Returns its output's order, if it can.
  std::optional<Order> adapt(Node& node) {
    Order order = stored(node.inputs[0]).order;
    if (node.op == "ReduceMean") return remap_reduction(node, order);
    if (node.op == "Pad") {
      remap_pads(node, order);
    } else if (node.op == "Slice") {
      remap_slice(node, order);
    } else if (node.op == "Split") {
      remap_axis(node, order, 0);
    } else if (node.op != "Cast" &&
               !std::holds_alternative<Mapping>(bind_node(graph_, node).work)) {
      return std::nullopt;
    }
    return order;
  }

  void rewrite(Node node) {
    const ValueId first = node.inputs[0];
    if (node.op == "Transpose") {
      const Stored have = stored(first);
      stored_[node.outputs[0]] = {
          have.data, permuted(inverse(ops::transpose_order({graph_, node})), have.order)};
      return;
    }
    if (node.op == "Concat" || std::holds_alternative<Arithmetic>(bind_node(graph_, node).work)) {
      const Order order = prevailing_order(node);
      if (node.op == "Concat") remap_axis(node, order, 1);
      for (ValueId& input : node.inputs) input = in_order(input, order);
      emit(std::move(node), order);
      return;
    }

    const std::optional<Order> order =
        is_window(node) ? channels_last_order(rank(first)) : adapt(node);
    for (std::size_t i = order ? 1 : 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != no_value) node.inputs[i] = in_original_order(node.inputs[i]);
    }
    if (!order) {
      graph_.nodes.push_back(std::move(node));
      return;
    }
    if (is_window(node)) node.layout = Layout::channels_last;
    node.inputs[0] = is_window(node) ? in_order(first, *order) : stored(first).data;
    emit(std::move(node), *order);
  }

  Graph& graph_;
  std::map<ValueId, Stored> stored_;
  std::map<std::pair<ValueId, Order>, ValueId> transposed_;
};

}  // namespace

void use_channels_last(Graph& graph) { Relayout(graph).run(); }

}  // namespace infer
