#include <algorithm>
#include <optional>

#include "engine/ops/families.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

/// The amounts of a Pad that only adds zeros around a channels-last map, in the form of a window's
/// "pads" attribute.
std::optional<Shape> zero_border(const Call& pad) {
  if (pad.node.op != "Pad" || pad.type().count() == 0 ||
      pad.node.attribute<std::string>("mode", "constant") != "constant" ||
      (pad.has(2) && pad.scalar(2) != 0)) {
    return std::nullopt;
  }
  const Shape amounts = ops::pad_amounts(pad);
  Shape border;
  for (int64_t i = 0; i < std::ssize(amounts); ++i) {
    const bool spatial = i % pad.rank() != 0 && i % pad.rank() != pad.rank() - 1;
    if (spatial ? amounts[i] < 0 : amounts[i] != 0) return std::nullopt;
    if (spatial) border.push_back(amounts[i]);
  }
  return border;
}

/// The spatial axes of the window of a Conv, an AveragePool or a MaxPool, with auto_pad resolved.
std::vector<Axis> sliding_axes(const Call& call) {
  Shape kernel = call.node.attribute("kernel_shape", Shape{});
  if (call.node.op == "Conv") {
    kernel.assign(call.shape(weights_input).begin() + 2, call.shape(weights_input).end());
  }
  const Window window = Window::of(call, FeatureMap::input_of(call), kernel);
  return {window.axes.end() - std::ssize(kernel), window.axes.end()};
}

bool is_never_negative(const Graph& graph, const Node* producer) {
  const auto activation = producer != nullptr ? as_activation(graph, *producer) : std::nullopt;
  return activation && activation->kind == Activation::Kind::clip && activation->alpha >= 0 &&
         activation->beta >= 0;
}

/// A pool ignores its own padding unless told to count it, so zeros are not always the same thing.
bool pool_can_take(const Node& node, std::span<const Axis> axes, const Shape& border,
                   bool never_negative) {
  const auto is_padded = [](const Axis& axis) { return axis.pad_before + axis.pad_after != 0; };
  if (std::ranges::any_of(axes, is_padded) || node.flag("ceil_mode")) return false;
  if (node.op == "AveragePool") return true;
  // Zeros cannot win a maximum over values that are never negative, if each window holds a value.
  return never_negative && std::ranges::all_of(axes, [&](const Axis& axis) {
           return axis.dilation == 1 && std::ranges::max(border) < axis.kernel;
         });
}

}  // namespace

void fold_padding(Graph& graph) {
  const Links links(graph);
  for (Node& node : graph.nodes) {
    const bool slides = node.op == "Conv" || node.op == "AveragePool" || node.op == "MaxPool";
    if (!slides || node.layout != Layout::channels_last || node.outputs.size() != 1) continue;
    const Node* pad = links.producer[node.inputs[0]];
    std::optional<Shape> border = pad != nullptr ? zero_border({graph, *pad}) : std::nullopt;
    if (!border) continue;

    const std::vector<Axis> axes = sliding_axes({graph, node});
    if (node.op != "Conv" &&
        !pool_can_take(node, axes, *border,
                       is_never_negative(graph, links.producer[pad->inputs[0]]))) {
      continue;
    }
    for (std::size_t i = 0; i < axes.size(); ++i) {
      (*border)[i] += axes[i].pad_before;
      (*border)[axes.size() + i] += axes[i].pad_after;
    }
    if (node.op == "AveragePool") node.attributes["count_include_pad"] = int64_t{1};
    node.attributes["pads"] = *border;
    node.attributes.erase("auto_pad");
    node.inputs[0] = pad->inputs[0];
  }
  prune(graph);
}

}  // namespace infer
