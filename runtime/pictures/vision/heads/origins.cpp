#include "pictures/vision/heads/origins.h"

#include <algorithm>
#include <numeric>

namespace infer {
namespace {

/// One index along one axis of a value.
struct Place {
  ValueId value;
  int64_t axis;  ///< Negative once a step has mixed the field with others.
  int64_t index;
};

int64_t pitch_of(const Shape& shape, int64_t axis) {
  return std::accumulate(shape.begin() + axis + 1, shape.end(), int64_t{1}, std::multiplies{});
}

int64_t axis_of(int64_t axis, const Shape& shape) {
  return axis < 0 ? axis + std::ssize(shape) : axis;
}

std::span<const int64_t> integers_of(const Graph& graph, ValueId value) {
  const Tensor* tensor = graph.constant(value);
  return tensor != nullptr && tensor->type() == DataType::int64 ? tensor->values<int64_t>()
                                                                : std::span<const int64_t>();
}

/// The operand of a scaling or a bias. A table of anchors varies along two axes, and is no bias.
std::optional<ValueId> scaled_operand(const Graph& graph, const Node& node) {
  const bool scales = node.op == "Mul" || node.op == "Div";
  if (!scales && node.op != "Add") return std::nullopt;
  for (const std::size_t i : {0, 1}) {
    const Tensor* other = graph.constant(node.input(1 - i));
    const auto is_long = [](int64_t length) { return length > 1; };
    if (other != nullptr && (scales || std::ranges::count_if(other->shape(), is_long) <= 1))
      return node.input(i);
  }
  return std::nullopt;
}

/// Where a Slice or a Split starts `place.value` along the axis of `place`.
std::optional<int64_t> start_of_part(const Graph& graph, const Node& node, const Place& place) {
  if (node.op == "Split") {
    int64_t start = 0;
    for (std::size_t i = 0; node.outputs[i] != place.value; ++i)
      start += graph.shape(node.outputs[i])[place.axis];
    return start;
  }
  const auto starts = integers_of(graph, node.input(1));
  const auto steps = integers_of(graph, node.input(4));
  if (starts.size() != 1 || starts[0] < 0 || (!steps.empty() && steps[0] != 1)) return std::nullopt;
  return starts[0];
}

/// Where the field lay before `node`. Nothing if `node` computes the field.
std::optional<Place> place_before(const Graph& graph, const Node& node, const Place& place) {
  const ValueId source = scaled_operand(graph, node).value_or(node.input(0));
  const bool passes_on = scaled_operand(graph, node) || only_moves(node) || node.op == "Concat";
  const auto has_type = [&](ValueId value) {
    return value == no_value || graph.values[value].type.has_value();
  };
  if (!passes_on || !has_type(place.value) || !std::ranges::all_of(node.inputs, has_type))
    return std::nullopt;
  const Place mixed{source, -1, 0};
  if (place.axis < 0) return node.op == "Concat" ? std::nullopt : std::optional(mixed);

  const Shape& after = graph.shape(place.value);
  const Shape& before = graph.shape(source);
  if (node.op == "Transpose") {
    const auto order = node.attribute<std::vector<int64_t>>("perm", {});
    return Place{source, order.empty() ? std::ssize(after) - 1 - place.axis : order[place.axis],
                 place.index};
  }
  if (node.op == "Concat" && axis_of(node.attribute<int64_t>("axis", 0), after) == place.axis) {
    int64_t index = place.index;
    for (const ValueId part : node.inputs) {
      if (index < graph.shape(part)[place.axis]) return Place{part, place.axis, index};
      index -= graph.shape(part)[place.axis];
    }
  }
  if (node.op == "Concat") return Place{source, place.axis, place.index};
  if (node.op == "Slice" || node.op == "Split") {
    const auto start =
        before[place.axis] == after[place.axis] ? 0 : start_of_part(graph, node, place);
    return start ? Place{source, place.axis, *start + place.index} : mixed;
  }
  for (int64_t axis = 0; axis < std::ssize(before); ++axis) {
    if (before[axis] == after[place.axis] && pitch_of(before, axis) == pitch_of(after, place.axis))
      return Place{source, axis, place.index};
  }
  return mixed;
}

}  // namespace

Origin origin_of(const ValueRanges& ranges, ValueId value, int64_t axis, int64_t field) {
  Origin origin;
  bool is_unchanged = true;
  for (std::optional<Place> place{{value, axis, field}}; place;) {
    origin.is_score = origin.is_score || (is_unchanged && ranges.is_score(place->value));
    origin.step = ranges.producer(place->value);
    if (origin.step == nullptr) break;
    is_unchanged = is_unchanged && !scaled_operand(ranges.graph(), *origin.step);
    place = place_before(ranges.graph(), *origin.step, *place);
  }
  return origin;
}

}  // namespace infer
