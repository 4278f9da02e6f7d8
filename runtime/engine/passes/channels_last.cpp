// One sweep rebuilds the graph with lazy transposes. Each old value maps to a new value, its data,
// and the order of that data's axes. A Transpose changes only the order. Convolutions, pools and
// the like demand channels last, operators that work in any order take what comes, and all others
// get the original order. Data moves only when a reader needs an order that does not exist yet.
#include <algorithm>
#include <map>
#include <set>

#include "engine/ops/axes.h"
#include "engine/ops/families.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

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

/// Whether the node has a kernel only with its channels last.
bool needs_channels_last(const Node& node) {
  constexpr std::string_view operators[] = {
      "AveragePool",           "Conv",          "DeformConv", "DepthToSpace",
      "GlobalAveragePool",     "GlobalMaxPool", "GridSample", "GroupNormalization",
      "InstanceNormalization", "LRN",           "MaxPool",    "RoiAlign",
      "SpaceToDepth"};
  return std::ranges::count(operators, node.op) > 0;
}

/// Whether a further input of a node is a map in the same layout as its first.
bool shares_layout(const Node& node, std::size_t input) {
  return node.op == "DeformConv" &&
         (input == DeformedConvolution::offsets_input || input == DeformedConvolution::mask_input);
}

/// Whether an element-wise node's further inputs are settings, which have no axes to reorder.
bool takes_settings(const Node& node) { return node.op == "Clip" || node.op == "CastLike"; }

/// Neighbouring axes that a reshape turns into other neighbouring axes.
struct Run {
  Shape before;
  Shape after;
};

/// Splits a reshape into the shortest runs, ignoring axes of length 1. No dimension may be 0.
std::vector<Run> runs_between(const Shape& before, const Shape& after) {
  std::vector<Run> runs;
  int64_t taken = 1;
  int64_t given = 1;
  int64_t next = 0;
  for (int64_t axis = 0; axis < std::ssize(before); ++axis) {
    if (before[axis] == 1) continue;
    if (taken == given) runs.emplace_back();
    runs.back().before.push_back(axis);
    for (taken *= before[axis]; given < taken; given *= after[next++]) {
      if (after[next] != 1) runs.back().after.push_back(next);
    }
  }
  return runs;
}

/// Inserts each axis that `order` lacks directly after the axis with the next lower number.
Order completed(Order order, int64_t rank) {
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(order, axis) != 0) continue;
    order.insert(axis == 0 ? order.begin() : std::ranges::find(order, axis - 1) + 1, axis);
  }
  return order;
}

class Relayout {
 public:
  explicit Relayout(Graph& graph)
      : graph_(graph), outputs_(graph.outputs.begin(), graph.outputs.end()) {}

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
    return NodeWriter(graph_, graph_.values[data].name).reshape(data, shape);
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

  /// The order of the largest input, which would cost the most to transpose.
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

  /// Returns false if the resized axes are not neighbours in `order`, as the kernels require.
  bool remap_resize(Node& node, const Order& order) {
    Node moved = node;
    Shape axes = node.attribute("axes", all_axes(std::ssize(order)));
    for (int64_t& axis : axes) axis = inverse(order)[resolve_axis(axis, std::ssize(order))];
    moved.attributes["axes"] = axes;
    moved.inputs[0] = stored(node.inputs[0]).data;
    if (!std::holds_alternative<Resampling>(bind_node(graph_, moved).work)) return false;
    node.attributes = moved.attributes;
    return true;
  }

  /// Whether `node` enlarges its input into a graph output. Outputs need the original order, and
  /// the smaller tensor is the cheaper one to transpose.
  [[nodiscard]] bool enlarges_into_output(const Node& node) const {
    return outputs_.contains(node.outputs[0]) &&
           graph_.type(node.outputs[0]).count() > graph_.type(node.inputs[0]).count();
  }

  /// Adapts a node to the order of its first input. Returns the order of its output, or nothing if
  /// the node cannot adapt.
  std::optional<Order> adapt(Node& node, const Work& work) {
    Order order = stored(node.inputs[0]).order;
    if (node.op.starts_with("Reduce")) {
      return remap_reduction(node, order);
    }
    if (node.op == "Pad") {
      remap_pads(node, order);
    } else if (node.op == "Slice") {
      remap_slice(node, order);
    } else if (node.op == "Split" || (node.op == "Gather" && rank(node.inputs[1]) == 1)) {
      remap_axis(node, order, 0);
    } else if (std::holds_alternative<Softmax>(work) && !node.flag("through_last_axis")) {
      remap_axis(node, order, -1);
    } else if (node.op == "QuantizeToFloat8" || node.op == "DequantizeFloat8") {
      if (graph_.type(node.inputs[1]).count() != 1) remap_axis(node, order, 1);
    } else if (node.op == "Resize") {
      if (enlarges_into_output(node) || !remap_resize(node, order)) return std::nullopt;
    } else if (node.op == "RoundEachPicture") {
      const auto run = ops::contiguous_picture({graph_, node});
      const int64_t count = graph_.type(node.inputs[0]).count();
      const auto keeps_pictures_apart = [&] {
        return order[0] == 0 && *run * graph_.shape(node.inputs[0])[0] == count;
      };
      if (!run || (*run != count && !keeps_pictures_apart())) return std::nullopt;
    } else if (!takes_settings(node)) {
      return std::nullopt;
    }
    return order;
  }

  /// A reshape keeps its runs of axes in their stored order. Data moves only if a run is not
  /// contiguous, as in a channel shuffle. The run is then gathered at its innermost axis.
  void rewrite_view(const Node& node) {
    const ValueId input = node.inputs[0];
    const Shape shape = graph_.shape(node.outputs[0]);
    const Order positions = inverse(stored(input).order);
    std::vector<Run> runs = runs_between(graph_.shape(input), shape);
    std::ranges::sort(runs, {}, [&](const Run& run) {
      return std::ranges::max(permuted(positions, run.before));
    });
    Run all;
    for (const Run& run : runs) {
      all.before.insert(all.before.end(), run.before.begin(), run.before.end());
      all.after.insert(all.after.end(), run.after.begin(), run.after.end());
    }
    const Order order = completed(all.after, std::ssize(shape));
    const ValueId data = in_order(input, completed(all.before, rank(input)));
    stored_[node.outputs[0]] = {reshape(data, permuted(shape, order)), order};
  }

  void rewrite(Node node) {
    const ValueId first = node.inputs[0];
    if (node.op == "Transpose") {
      const Stored have = stored(first);
      stored_[node.outputs[0]] = {
          have.data, permuted(inverse(ops::transpose_order({graph_, node})), have.order)};
      return;
    }
    const Work work = bind_node(graph_, node).work;
    if (std::holds_alternative<View>(work) && node.outputs.size() == 1 &&
        graph_.type(first).count() > 0 &&
        !keeps_memory_order(graph_.shape(first), stored(first).order)) {
      rewrite_view(node);
      return;
    }
    if (node.op == "Concat" || (is_elementwise(node) && !takes_settings(node))) {
      const Order order = prevailing_order(node);
      if (node.op == "Concat") remap_axis(node, order, 1);
      for (ValueId& input : node.inputs) input = in_order(input, order);
      emit(std::move(node), order);
      return;
    }

    const bool demands = needs_channels_last(node);
    const std::optional<Order> order =
        demands ? channels_last_order(rank(first)) : adapt(node, work);
    for (std::size_t i = order ? 1 : 0; i < node.inputs.size(); ++i) {
      ValueId& input = node.inputs[i];
      if (input == no_value) continue;
      input = order && shares_layout(node, i) ? in_order(input, *order) : in_original_order(input);
    }
    if (!order) {
      graph_.nodes.push_back(std::move(node));
      return;
    }
    if (demands) node.layout = Layout::channels_last;
    node.inputs[0] = demands ? in_order(first, *order) : stored(first).data;
    emit(std::move(node), *order);
  }

  Graph& graph_;
  std::set<ValueId> outputs_;
  std::map<ValueId, Stored> stored_;
  std::map<std::pair<ValueId, Order>, ValueId> transposed_;
};

}  // namespace

void use_channels_last(Graph& graph) { Relayout(graph).run(); }

}  // namespace infer
