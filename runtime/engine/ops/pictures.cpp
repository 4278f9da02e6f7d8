// Operators that keep the pictures of a batch apart. A network takes a batch of pictures if its
// first input has four axes. Deeper in the graph, the batch may move to another axis or be merged
// with one. But element i of a tensor still belongs to picture `i / run % pictures`, where `run` is
// the tensor's run length.
#include <algorithm>
#include <optional>

#include "engine/ops/axes.h"
#include "engine/ops/families.h"
#include "engine/ops/registry.h"

namespace infer::ops {
namespace {

int64_t count_pictures(const Graph& graph) {
  if (graph.inputs.empty()) return 1;
  const auto& type = graph.values[graph.inputs[0]].type;
  return type && type->shape.size() == 4 ? std::max<int64_t>(type->shape[0], 1) : 1;
}

/// Where `axis` of an input lands in an output of `rank` axes. Empty if that is not known.
std::optional<int64_t> follow_axis(const Call& call, std::size_t input, int64_t axis,
                                   int64_t rank) {
  const std::string& op = call.node.op;
  const int64_t from_back = call.rank(input) - axis;
  if (op == "Transpose") {
    const Shape order = transpose_order(call);
    return std::ranges::find(order, axis) - order.begin();
  }
  if (op == "Gather") {
    if (input == 1) return call.axis(0) + axis;
    if (axis == call.axis(0)) return std::nullopt;
    return axis < call.axis(0) ? axis : rank - from_back;
  }
  if (op.starts_with("Reduce") && rank < call.rank() && call.has(1)) {
    const std::vector<bool> reduced = axis_flags(call.integers(1), call.rank());
    if (reduced[axis]) return std::nullopt;
    return std::count(reduced.begin(), reduced.begin() + axis, false);
  }
  if (op == "MatMul") {
    const bool is_summed = from_back == (input == 0 ? 1 : 2);
    if (is_summed || std::min(call.rank(0), call.rank(1)) < 2) return std::nullopt;
    return rank - from_back;
  }
  if (op == "Expand" || is_elementwise(call.node)) return rank - from_back;
  const bool swaps = op == "SwapLastAxes" || call.node.flag("transA");
  if (swaps || rank != call.rank(input) || (input > 0 && op != "Concat")) return std::nullopt;
  return axis;
}

/// The run length of each value, found by following the batch axis from the graph's inputs.
class Runs {
 public:
  static constexpr int64_t none = 0;   ///< The value does not depend on the pictures.
  static constexpr int64_t lost = -1;  ///< Its elements cannot be told apart by picture.

  Runs(const Graph& graph, int64_t pictures)
      : graph_(graph), pictures_(pictures), runs_(graph.values.size()) {
    for (const ValueId input : graph.inputs) {
      const auto& type = graph.values[input].type;
      if (type && !type->shape.empty() && type->shape[0] == pictures) {
        runs_[input] = type->count() / pictures;
      }
    }
  }

  /// Every node that `value` depends on must be bound.
  int64_t of(ValueId value) {
    for (auto node = graph_.nodes.begin(); !runs_[value] && node != graph_.nodes.end(); ++node) {
      for (const ValueId output : node->outputs) {
        if (graph_.values[output].type) runs_[output] = of_output(*node, output);
      }
    }
    return runs_[value].value_or(none);
  }

 private:
  [[nodiscard]] int64_t of_output(const Node& node, ValueId output) const {
    if (graph_.type(output).count() == 0) return none;
    const std::span inputs = read_inputs(node);
    int64_t agreed = none;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const int64_t run = inputs[i] != no_value ? runs_[inputs[i]].value_or(none) : none;
      if (run == none) continue;
      const int64_t next = run == lost ? lost : follow({graph_, node}, i, run, output);
      agreed = agreed == none || agreed == next ? next : lost;
    }
    return agreed;
  }

  [[nodiscard]] int64_t follow(const Call& call, std::size_t input, int64_t run,
                               ValueId output) const {
    if (std::holds_alternative<View>(bind_node(graph_, call.node).work)) return run;
    const Shape& from = call.shape(input);
    const Shape& to = graph_.shape(output);
    const int64_t rank = std::ssize(to);
    for (int64_t axis = 0; axis < call.rank(input); ++axis) {
      const int64_t after = count_between(from, axis + 1, call.rank(input));
      if (run % after != 0 || from[axis] % (run / after * pictures_) != 0) continue;
      const auto moved = follow_axis(call, input, axis, rank);
      if (!moved || to[*moved] != from[axis]) break;
      return run / after * count_between(to, *moved + 1, rank);
    }
    return lost;
  }

  const Graph& graph_;
  int64_t pictures_;
  std::vector<std::optional<int64_t>> runs_;
};

[[noreturn]] void refuse_batch() { refuse("quantising several pictures at once in this way"); }

/// Rounds one picture to 256 levels that span its range. The picture's elements come in runs of
/// `run`, which start at `first` and are `period` apart.
void round_picture(const float* x, float* y, int64_t first, int64_t run, int64_t period,
                   int64_t count) {
  float least = 0;
  float most = 0;
  for (int64_t start = first; start < count; start += period) {
    for (const float value : std::span(x + start, run)) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
  }
  // Adding 1.5 * 2^23 rounds to even, as a call to rint would, and it vectorises.
  const auto rounded = [](float value) { return (value + 0x1.8p23F) - 0x1.8p23F; };
  const float scale = most > least ? (most - least) / 255 : 1;
  const float lowest = rounded(least / scale);
  for (int64_t start = first; start < count; start += period) {
    std::transform(x + start, x + start + run, y + start, [=](float value) {
      return std::min(rounded(value / scale), lowest + 255) * scale;
    });
  }
}

}  // namespace

Binding picture_runs(const Call& call) {
  const int64_t pictures = count_pictures(call.graph);
  const int64_t run =
      pictures > 1 ? Runs(call.graph, pictures).of(call.node.inputs[0]) : Runs::none;
  if (run == Runs::lost) refuse_batch();
  const Shape result = run == Runs::none ? Shape{1, call.type().count()} : Shape{pictures, run};
  return {{{DataType::int64, {2}}}, Plain{}, [result](const Operands& data) {
            std::ranges::copy(result, data.out<int64_t>());
          }};
}

Binding round_each_picture(const Call& call) {
  const Shape runs = call.integers(1);
  return {{{DataType::float32, call.float_shape()}},
          Plain{},
          [pictures = runs[0], run = runs[1], count = call.type().count()](const Operands& data) {
            for (int64_t i = 0; i < pictures; ++i) {
              round_picture(data.in(), data.out(), i * run, run, pictures * run, count);
            }
          }};
}

std::optional<int64_t> contiguous_picture(const Call& call) {
  const Shape runs = call.integers(1);
  return runs[0] * runs[1] == call.type().count() ? std::optional(runs[1]) : std::nullopt;
}

void round_input_first(const Call& call, Binding& layer) {
  layer.evaluate = [evaluate = std::move(layer.evaluate), run = call.node.dynamic_run,
                    count = call.type().count()](const Operands& data) {
    std::vector<float> rounded(count);
    for (int64_t first = 0; first < count; first += run)
      round_picture(data.in(), rounded.data(), first, run, count, count);
    std::vector inputs(data.inputs.begin(), data.inputs.end());
    inputs[0] = rounded.data();
    evaluate({inputs, data.outputs});
  };
}

Binding single_picture(const Call& call) {
  if (count_pictures(call.graph) > 1) refuse_batch();
  return identity(call);
}

}  // namespace infer::ops
